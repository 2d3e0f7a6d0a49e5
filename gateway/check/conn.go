package check

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/limiterd/limiterd/gateway/socket"
)

// timeouts is how long a connection may keep the server waiting.
type timeouts struct {
	// idle outlasts the keep-alive of proxies and HTTP clients, so that they close first.
	// A connection is dropped after between one and two of these with no request.
	idle time.Duration
	// request is how long the rest of a request may take once its start has come, and an answer to be taken.
	request time.Duration
	// closing is how long a stop waits for a new connection's first request, and how long a client that is still
	// sending gets to notice its last answer.
	closing time.Duration
}

// maxQueuedBytes is how much of the answers to pipelined requests is gathered for one write.
const maxQueuedBytes = 64 << 10

// conn is one client's connection. It keeps no buffers while it is idle, and does not end each request with a read
// that finds nothing, as a plain loop over Read would.
type conn struct {
	net.Conn
	server   *Server
	stopping context.Context
	raw      syscall.RawConn
	fd       uintptr // good while the connection is open, and only its own goroutine closes it

	reads  int  // that brought something
	done   bool // it is to be closed
	unread bool // the client may still be sending

	// A request that has only partly come, and when the rest is due.
	held    *exchange
	partial []byte
	due     time.Time
}

// serve answers requests until the client or the server ends the connection.
func (c *conn) serve() {
	var closeAt time.Time
	for !c.done {
		// Setting a deadline for each request would cost more than the decision, so it moves only when it runs out.
		_ = c.SetReadDeadline(time.Now().Add(c.server.timeouts.idle)) // if this fails, so will the read
		if c.stopping.Err() != nil {
			closeAt = cmp.Or(closeAt, time.Now().Add(c.stopGrace()))
			_ = c.SetReadDeadline(closeAt)
		}
		before := c.reads
		switch err := c.raw.Read(c.readable); {
		case c.held != nil:
			c.answer(c.held, c.partial, true)
			c.server.exchanges.Put(c.held)
			c.held = nil
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return
		case c.stopping.Err() != nil:
			c.done = !closeAt.IsZero() && !time.Now().Before(closeAt)
		default:
			c.done = c.reads == before
		}
	}
}

// stopGrace is how long a stop waits for a request. A client may retry on a connection that it had used before,
// but takes the closing of a new one for a failure.
func (c *conn) stopGrace() time.Duration {
	if c.reads == 0 {
		return c.server.timeouts.closing
	}
	return c.server.timeouts.closing / 50
}

// readable answers what has come. It returns false to wait for more.
func (c *conn) readable(fd uintptr) (leave bool) {
	c.fd = fd
	x := c.server.exchanges.Get().(*exchange)
	for more := true; more && !c.done; {
		n, err := socket.Receive(fd, x.in[:])
		if socket.WouldBlock(err) {
			break
		}
		if c.done = err != nil || n == 0; c.done {
			break
		}
		c.reads++
		if c.partial = c.answer(x, x.in[:n], false); c.partial != nil {
			c.held = x
			return true
		}
		// A short read has emptied the socket. Only a client that sends once and shuts its side at once has its
		// end of file behind the data, with no further event to tell of it.
		more = n == len(x.in) || c.reads == 1
	}
	c.server.exchanges.Put(x)
	return c.done
}

// answer serves the requests in data. Unless it may wait, it returns the start of one that is not all there.
func (c *conn) answer(x *exchange, data []byte, mayWait bool) (partial []byte) {
	x.conn, x.source = c, source{exchange: x, data: data, mayWait: mayWait}
	x.reader.Reset(&x.source)
	for x.pending() > 0 && !c.done && partial == nil {
		if first, _ := x.reader.Peek(1); first[0] == '\r' || first[0] == '\n' {
			_, _ = x.reader.Discard(1) // some clients end a body with a line break
			continue
		}
		c.due = time.Time{}
		left := x.pending()
		err := x.read()
		if x.source.incomplete {
			partial = data[len(data)-left:]
			break
		}
		c.unread = err != nil
		c.done = !c.server.respond(x, err) || len(x.out) > maxQueuedBytes && x.flush() != nil
	}
	if x.flush() != nil {
		c.done, partial = true, nil
	}
	return partial
}

// readRest waits for more of a request. A stop does not cut that short.
func (c *conn) readRest(p []byte) (int, error) {
	if c.due.IsZero() {
		c.due = time.Now().Add(c.server.timeouts.request)
	}
	for {
		_ = c.SetReadDeadline(c.due) // if this fails, so will the read
		n, err := c.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) || !time.Now().Before(c.due) {
			return n, err
		}
	}
}

func (c *conn) write(p []byte) error {
	n, err := socket.Send(c.fd, p)
	if err != nil && !socket.WouldBlock(err) {
		return err
	}
	if n = max(n, 0); n == len(p) {
		return nil
	}
	_ = c.SetWriteDeadline(time.Now().Add(c.server.timeouts.request)) // if this fails, so will the write
	_, err = c.Write(p[n:])
	return err
}
