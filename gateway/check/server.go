// Package check is the check listener: JSON checks for apps, and forward-auth for proxies.
package check

import (
	"context"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/socket"
)

// Config is what a Server is made of. Token is optional.
type Config struct {
	Gateway *gateway.Gateway
	Log     zerolog.Logger
	// Token, if set, must come with every request but those for health.
	Token string
	// Ready says whether the whole daemon is up.
	Ready func() bool
	// Metrics writes the page for /metrics.
	Metrics func(io.Writer) error
}

// Server serves the check listener, on TCP or a unix socket.
type Server struct {
	*socket.Server
	config    Config
	timeouts  timeouts
	exchanges sync.Pool
}

// NewServer makes a server.
func NewServer(config Config) *Server {
	s := &Server{
		config:    config,
		timeouts:  timeouts{idle: 150 * time.Second, request: 10 * time.Second, closing: time.Second},
		exchanges: sync.Pool{New: func() any { return newExchange(config.Gateway) }},
	}
	s.Server = socket.NewServer(s.serveConn)
	return s
}

func (s *Server) serveConn(stopping context.Context, accepted net.Conn) {
	defer accepted.Close()
	raw, err := accepted.(syscall.Conn).SyscallConn()
	if err != nil {
		return
	}
	defer context.AfterFunc(stopping, func() { _ = accepted.SetReadDeadline(time.Now()) })() // it may have closed
	c := &conn{Conn: accepted, server: s, stopping: stopping, raw: raw}
	if c.serve(); c.unread {
		socket.Linger(accepted, s.timeouts.closing)
	}
}
