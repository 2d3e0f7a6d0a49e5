// Package haproxy answers HAProxy's stream processing offload engine (SPOE). docs/proxies has the config that it expects.
package haproxy

import (
	"context"
	"fmt"
	"net"
	"runtime/debug"
	"time"

	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/socket"
)

// Config is what a Server is made of. Token is optional.
type Config struct {
	Gateway *gateway.Gateway
	// Ready says whether the daemon wants traffic, for HAProxy's health checks.
	Ready func() bool
	Log   zerolog.Logger
	// Token, if set, must be the argument "token" of every message.
	Token string
}

// Server is an agent for HAProxy.
type Server struct {
	*socket.Server
	config     Config
	refusalLog zerolog.Logger
}

// NewServer makes a server.
func NewServer(config Config) *Server {
	s := &Server{config: config, refusalLog: config.Log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute})}
	s.Server = socket.NewServer(s.handle)
	return s
}

func (s *Server) handle(stopping context.Context, accepted net.Conn) {
	defer accepted.Close()
	defer func() {
		if cause := recover(); cause != nil {
			s.config.Log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("a message from HAProxy failed")
		}
	}()
	s.newConn(accepted).serve(stopping)
}

func (s *Server) newConn(accepted net.Conn) *conn {
	return &conn{Conn: accepted, server: s, frameLimit: maxFrameBytes, batch: batch{server: s, decider: s.config.Gateway.NewDecider()}}
}
