package proxy

import (
	"log"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/gateway/answer"
)

// http2Server is net/http's server, for the TLS connections that have chosen HTTP/2.
type http2Server struct {
	*http.Server
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newHTTP2Server(p *Proxy) *http2Server {
	return &http2Server{conns: make(chan net.Conn), closed: make(chan struct{}), Server: &http.Server{
		Handler:           http.HandlerFunc(p.serveStream),
		MaxHeaderBytes:    answer.MaxHeaderBytes,
		ReadHeaderTimeout: p.timeouts.head,
		IdleTimeout:       p.timeouts.idle,
		// A stream's own deadline only queues a reset, which never leaves while the client reads nothing.
		HTTP2:    &http.HTTP2Config{WriteByteTimeout: p.timeouts.idle},
		ErrorLog: log.New(warnings{p.clientLog}, "", 0),

		DisableGeneralOptionsHandler: true,
	}}
}

// run serves until Shutdown, which is the only thing that fails its listener.
func (s *http2Server) run() { _ = s.Serve(http2Listener{s}) }

// take hands over a connection whose handshake is done.
func (s *http2Server) take(conn net.Conn) {
	select {
	case s.conns <- conn:
	case <-s.closed:
		_ = conn.Close()
	}
}

type http2Listener struct{ server *http2Server }

func (l http2Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.server.conns:
		return conn, nil
	case <-l.server.closed:
		return nil, net.ErrClosed
	}
}

func (l http2Listener) Close() error {
	l.server.once.Do(func() { close(l.server.closed) })
	return nil
}

func (http2Listener) Addr() net.Addr { return &net.TCPAddr{} }

// warnings makes a warning of each line that net/http logs.
type warnings struct{ log zerolog.Logger }

func (w warnings) Write(line []byte) (int, error) {
	w.log.Warn().Msg(strings.TrimSpace(string(line)))
	return len(line), nil
}
