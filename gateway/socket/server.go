package socket

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"
)

// Handler serves one connection, and closes it. When stopping ends, it should finish what is under way and return.
type Handler func(stopping context.Context, conn net.Conn)

// Server accepts connections, and gives each a goroutine.
type Server struct {
	handle   Handler
	stopping context.Context

	mu      sync.Mutex // orders a stop with the start of Serve
	stop    context.CancelFunc
	running sync.WaitGroup // Serve, and each connection
}

// NewServer makes a server.
func NewServer(handle Handler) *Server {
	s := &Server{handle: handle}
	s.stopping, s.stop = context.WithCancel(context.Background())
	return s
}

// Serve accepts on a listener until Shutdown, which closes it.
func (s *Server) Serve(l net.Listener) error {
	s.mu.Lock()
	if s.stopping.Err() != nil {
		s.mu.Unlock()
		return nil
	}
	s.running.Add(1)
	s.mu.Unlock()
	defer s.running.Done()
	defer context.AfterFunc(s.stopping, func() { _ = l.Close() })() // Accept hears of it
	for {
		conn, err := l.Accept()
		errno, _ := errors.AsType[syscall.Errno](err)
		switch {
		case err == nil:
			s.running.Go(func() { s.handle(s.stopping, conn) })
		case s.stopping.Err() != nil:
			return nil
		case errno.Temporary() || errno == syscall.ENOBUFS || errno == syscall.ENOMEM:
			time.Sleep(50 * time.Millisecond) // out of descriptors or memory, until some connections end
		default:
			return err
		}
	}
}

// Shutdown closes the listener, and waits for the handlers to return.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	stopped := make(chan struct{})
	go func() {
		s.running.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Linger comes before closing a connection whose client may still be sending. Closing at once would reset the
// connection, and the client would lose the answer that says why it ended.
func Linger(conn net.Conn, longest time.Duration) {
	if CloseWrite(conn) == nil {
		_ = conn.SetReadDeadline(time.Now().Add(longest))
		_, _ = io.Copy(io.Discard, conn) // until the client closes, or the deadline
	}
}
