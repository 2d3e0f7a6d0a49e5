FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /out/root/usr/local/bin/limiterd ./cmd/limiterd
# TLS to Redis and to a JWKS needs the certificate authorities. Backups and uploads need a temporary folder.
RUN install -D -m 644 /etc/ssl/certs/ca-certificates.crt /out/root/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /out/root/tmp \
 && install -d -m 700 /out/data

FROM scratch
COPY --from=build /out/root /
COPY --from=build --chown=65532:65532 /out/data /data
ENV PATH=/usr/local/bin LIMITERD_DATA=/data/limiterd LIMITERD_LISTEN=:8470 LIMITERD_ADMIN_LISTEN=:8471
USER 65532:65532
VOLUME /data
EXPOSE 8470 8471
ENTRYPOINT ["/usr/local/bin/limiterd"]
CMD ["serve"]
