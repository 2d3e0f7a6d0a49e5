package envoy

import (
	"context"
	"time"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

// healthService reports what /readyz does.
type healthService struct {
	*health.Server
	ready func() bool
}

func newHealthService(ready func() bool) *healthService {
	return &healthService{Server: health.NewServer(), ready: ready}
}

// Check answers with the state at this moment.
func (h *healthService) Check(ctx context.Context, request *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	h.refresh()
	return h.Server.Check(ctx, request)
}

// run keeps the state fresh for clients that watch it.
func (h *healthService) run(ctx context.Context) {
	for tick := time.Tick(time.Second); ctx.Err() == nil; {
		h.refresh()
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
}

func (h *healthService) refresh() {
	state := healthpb.HealthCheckResponse_NOT_SERVING
	if h.ready() {
		state = healthpb.HealthCheckResponse_SERVING
	}
	// Probes that were written for envoyproxy/ratelimit ask for "ratelimit".
	for _, service := range []string{"", rls.RateLimitService_ServiceDesc.ServiceName, "ratelimit"} {
		h.SetServingStatus(service, state)
	}
}
