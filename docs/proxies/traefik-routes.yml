http:
  routers:
    app:
      rule: PathPrefix(`/`)
      middlewares: [limiterd]
      service: app

  services:
    app:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000

  middlewares:
    limiterd:
      chain:
        middlewares: [limiterd-before, limiterd-ask, limiterd-after]
    limiterd-before:
      headers:
        customRequestHeaders:
          X-Limiterd-Token: '{{ env "LIMITERD_CHECK_TOKEN" }}'
          # A CDN passes these on from the client, who could then pose as an exempt path.
          X-Forwarded-Host: ""
          X-Forwarded-Method: ""
          X-Forwarded-Uri: ""
    limiterd-ask:
      forwardAuth:
        address: http://127.0.0.1:8470/v1/auth
        trustForwardHeader: true
        maxResponseBodySize: 1048576
        # These replace a client's. Traefik can give them to the app only, which may copy the limits to its response.
        authResponseHeaders: [X-Limiterd-Identity, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset]
    limiterd-after:
      headers:
        customRequestHeaders:
          X-Limiterd-Token: ""
