// Package envoy serves Envoy's rate-limit service over gRPC. A call in the domain limiterd is an ordinary check. Any other
// domain is answered from envoyproxy/ratelimit's config files.
package envoy

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/envoy/descriptor"
)

const (
	// streamWorkers keep their stacks between calls, where a new goroutine would have to grow one.
	streamWorkers = 128
	// windowBytes is fixed, since estimating it costs a ping for every few calls.
	windowBytes = 1 << 20
)

// Counter counts the limits of the config files.
type Counter interface {
	CountFixed(now time.Time, windows []engine.FixedWindow)
}

// Config is what a Server is made of. Token and TLS are optional.
type Config struct {
	Gateway *gateway.Gateway
	Counter Counter
	// Domains gives the config files that are in force.
	Domains func() *descriptor.Config
	// Ready says whether the daemon wants traffic.
	Ready func() bool
	Log   zerolog.Logger
	// Token, if set, must come with every call but those for health and reflection.
	Token string
	TLS   *tls.Config
}

// Server serves the rate-limit service, gRPC health and reflection.
type Server struct {
	config Config
	grpc   *grpc.Server
	health *healthService
	calls  sync.Pool

	// Envoy hides a failed call by letting the request through, so these are logged and counted.
	refusalLog             zerolog.Logger
	refused, unknownDomain atomic.Uint64
}

// NewServer makes a server.
func NewServer(config Config) *Server {
	s := &Server{
		config:     config,
		health:     newHealthService(config.Ready),
		refusalLog: config.Log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute}),
	}
	s.calls.New = func() any { return &call{server: s, decider: config.Gateway.NewDecider()} }
	options := []grpc.ServerOption{
		grpc.ForceServerCodecV2(newCodec()),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.StaticStreamWindowSize(windowBytes),
		grpc.StaticConnWindowSize(windowBytes),
		grpc.ConnectionTimeout(10 * time.Second),
		// By default grpc-go hangs up on an Envoy that has connection_keepalive.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Millisecond, PermitWithoutStream: true}),
	}
	if config.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(config.TLS)))
	}
	s.grpc = grpc.NewServer(options...)
	service := rls.RateLimitService_ServiceDesc
	service.Methods = []grpc.MethodDesc{{MethodName: "ShouldRateLimit", Handler: s.shouldRateLimit}}
	s.grpc.RegisterService(&service, nil)
	healthpb.RegisterHealthServer(s.grpc, s.health)
	reflection.Register(s.grpc)
	return s
}

// Serve answers on one TCP or unix listener, until Shutdown.
func (s *Server) Serve(l net.Listener) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go s.health.run(ctx)
	if err := s.grpc.Serve(l); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Shutdown closes the listener, and waits for the calls under way.
func (s *Server) Shutdown(ctx context.Context) error {
	s.health.Shutdown()
	defer context.AfterFunc(ctx, s.grpc.Stop)()
	s.grpc.GracefulStop()
	return ctx.Err()
}

// Refused is the number of calls so far that got an error.
func (s *Server) Refused() uint64 { return s.refused.Load() }

// UnknownDomain is the number of calls so far for a domain that no file defines.
func (s *Server) UnknownDomain() uint64 { return s.unknownDomain.Load() }
