package telemetry

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
)

// traceCloseWait is how long a stop waits for a collector that is away.
const traceCloseWait = 2 * time.Second

// A Tracer exports a span for each sampled check over OTLP. A span names a
// customer, but never an address, a session, a publisher or a token.
type Tracer struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

// NewTracer sets up tracing from the standard OTEL_* variables. It returns
// nil if they do not ask for it. A value that it does not understand is logged
// and ignored, as OpenTelemetry's specification says.
func NewTracer(ctx context.Context, version string, log zerolog.Logger) (*Tracer, error) {
	if !tracesWanted(log) {
		return nil, nil
	}
	// The SDK reports failed exports only through this process-wide handler.
	log = log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute})
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn().Err(err).Msg("tracing failed") }))

	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "limiterd"), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		log.Warn().Err(err).Msg("a part of OTEL_RESOURCE_ATTRIBUTES is not name=value, and is ignored")
	}
	exporter, err := newSpanExporter(ctx, log)
	if err != nil {
		return nil, err
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	return &Tracer{provider: provider, tracer: provider.Tracer("limiterd")}, nil
}

func tracesWanted(log zerolog.Logger) bool {
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return false
	}
	otlp, none := false, false
	for exporter := range strings.SplitSeq(os.Getenv("OTEL_TRACES_EXPORTER"), ",") {
		switch strings.ToLower(strings.TrimSpace(exporter)) {
		case "":
		case "otlp":
			otlp = true
		case "none":
			none = true
		default:
			log.Warn().Str("exporter", exporter).Msg("OTEL_TRACES_EXPORTER names an exporter other than otlp or none, which is ignored")
		}
	}
	return otlp || !none && otlpSetting("ENDPOINT") != ""
}

func newSpanExporter(ctx context.Context, log zerolog.Logger) (sdktrace.SpanExporter, error) {
	switch protocol := otlpSetting("PROTOCOL"); strings.ToLower(protocol) {
	case "", "http/protobuf", "http/json":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		log.Warn().Str("protocol", protocol).Msg("OTEL_EXPORTER_OTLP_PROTOCOL is not http/protobuf, http/json or grpc, and is ignored")
		return otlptracehttp.New(ctx)
	}
}

func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// Observe ends a span that began at start, for one check or one batch, as a
// child of the caller's W3C trace context if it sent one.
func (t *Tracer) Observe(start time.Time, ds []engine.Decision, traceparent, tracestate []byte) {
	ctx := context.Background()
	if len(traceparent) > 0 {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{
			"traceparent": string(traceparent), "tracestate": string(tracestate),
		})
	}
	name, describe := "limiterd.batch", batchAttributes
	if len(ds) == 1 {
		name, describe = "limiterd.check", checkAttributes
	}
	_, span := t.tracer.Start(ctx, name, trace.WithTimestamp(start), trace.WithSpanKind(trace.SpanKindServer))
	if span.IsRecording() {
		span.SetAttributes(describe(ds)...)
	}
	span.End()
}

func checkAttributes(ds []engine.Decision) []attribute.KeyValue {
	d := &ds[0]
	if d.Unidentified {
		return []attribute.KeyValue{attribute.Bool("limiterd.unidentified", true)}
	}
	attributes := []attribute.KeyValue{
		attribute.Bool("limiterd.allowed", d.Allowed),
		attribute.String("limiterd.source", d.Source.String()),
	}
	if d.LimitName != "" {
		attributes = append(attributes,
			attribute.String("limiterd.limit_name", d.LimitName), attribute.Int64("limiterd.remaining", d.Remaining))
	}
	if d.ShadowLimit != "" {
		attributes = append(attributes, attribute.String("limiterd.shadow_limit_name", d.ShadowLimit))
	}
	if d.Identity.Kind == identity.KindCustomer {
		attributes = append(attributes, attribute.String("limiterd.customer", strings.Clone(d.Identity.Name)))
	}
	return attributes
}

func batchAttributes(ds []engine.Decision) []attribute.KeyValue {
	denied := 0
	for i := range ds {
		if ds[i].Counts() && !ds[i].Allowed {
			denied++
		}
	}
	return []attribute.KeyValue{attribute.Int("limiterd.checks", len(ds)), attribute.Int("limiterd.denied", denied)}
}

// Close exports the spans that are waiting, and gives up after two seconds.
func (t *Tracer) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), traceCloseWait)
	defer cancel()
	return t.provider.Shutdown(ctx)
}
