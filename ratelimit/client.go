package ratelimit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/limiterd/limiterd/gateway/answer"
	"github.com/limiterd/limiterd/gateway/ticket"
)

const (
	defaultTimeout = 250 * time.Millisecond
	// lateAnswerWait is how long after the timeout an answer is still read, for its tickets.
	lateAnswerWait = 30 * time.Second
)

var (
	// ErrInvalid is a check or a settle that the daemon refuses, such as one with a malformed address.
	ErrInvalid = errors.New("invalid rate limit check")
	// ErrUnavailable is a settle that the daemon did not answer, or such a check under [FailClosed].
	ErrUnavailable = errors.New("limiterd is unavailable")

	errTooLarge = fmt.Errorf("%w: it is larger than %d bytes", ErrInvalid, answer.MaxCheckBytes)
)

// Client asks a running limiterd. Make one and share it: calls that overlap travel together in one round
// trip, and a lone call goes at once.
type Client struct {
	middlewareOptions
	daemon  *daemon
	checks  queue[Result]
	settles queue[answer.Settled]
	retries ticket.Retries
	down    atomic.Bool
	// lastWarning is in Unix seconds.
	lastWarning atomic.Int64

	failClosed     bool
	logger         *slog.Logger
	clientIPHeader string
	sessionCookie  string
	amend          func(*http.Request, *Request)
}

// NewClient makes a client of the daemon's check listener: "http://127.0.0.1:8470", "127.0.0.1:8470" or
// "unix:/run/limiterd.sock". The daemon need not be up yet.
func NewClient(address string, options ...ClientOption) (*Client, error) {
	d, err := newDaemon(address)
	if err != nil {
		return nil, err
	}
	c := &Client{middlewareOptions: defaultMiddlewareOptions(), daemon: d}
	c.checks.timeout, c.checks.send = defaultTimeout, c.sendChecks
	c.settles.timeout, c.settles.send = defaultTimeout, func(b *batch[answer.Settled]) { post(d, "/v1/settle/batch", "settles", b) }
	for _, option := range options {
		option.apply(c)
	}
	if c.checks.timeout <= 0 {
		return nil, fmt.Errorf("ratelimit: the timeout is %v, and must be positive", c.checks.timeout)
	}
	return c, nil
}

// Check decides one request. A denial is a result, not an error. When the daemon does not answer in time, the
// result is allowed, unless the client is [FailClosed]. With an error, which is [ErrInvalid], [ErrUnavailable]
// or the context's own, the result is never allowed.
func (c *Client) Check(ctx context.Context, request Request) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	var buffer [512]byte
	check, err := encode(buffer[:0], &request)
	if err != nil {
		return Result{}, err
	}
	b, index := c.checks.add(check)
	if err := b.wait(ctx); err != nil {
		go func() { // the check is on its way, and nobody else will hear of its ticket
			if <-b.done; b.err == nil {
				c.settleReliably(&b.results[index], Settlement{})
			}
		}()
		return Result{}, err
	}
	if b.err != nil {
		return c.unanswered(b.err)
	}
	result := &b.results[index]
	if result.Identity == "" && result.Error != "" {
		return Result{}, fmt.Errorf("%w: %s", ErrInvalid, result.Error)
	}
	return *result, nil
}

// Close frees idle connections, which would otherwise close by themselves after a while.
func (c *Client) Close() { c.daemon.transport.CloseIdleConnections() }

func (c *Client) unanswered(cause error) (Result, error) {
	if c.failClosed {
		return Result{}, fmt.Errorf("%w: %w", ErrUnavailable, cause)
	}
	return Result{Allowed: true}, nil
}

// sendChecks makes a batch's round trip, and logs only when the outcome differs from the last one.
func (c *Client) sendChecks(b *batch[Result]) {
	b.results, b.err = c.askInTime(b)
	if down := b.err != nil; c.down.Swap(down) != down {
		logger := c.log()
		switch {
		case !down:
			logger.Info("limiterd is answering again")
		case c.failClosed:
			logger.Error("limiterd is unavailable: refusing traffic until it is back", "error", b.err)
		default:
			logger.Warn("limiterd is unavailable: letting traffic through until it is back", "error", b.err)
		}
	}
}

// askInTime lets a round trip go on past its deadline. A daemon that is only slow still decides the checks, and the
// slots that they take would stay taken until their tickets lapsed.
func (c *Client) askInTime(b *batch[Result]) ([]Result, error) {
	left := time.Until(b.deadline)
	if left <= 0 {
		return nil, context.DeadlineExceeded
	}
	trip := &batch[Result]{items: b.items, size: b.size, deadline: b.deadline.Add(lateAnswerWait)}
	answered, late := make(chan struct{}), make(chan struct{})
	go func() {
		post(c.daemon, "/v1/check/batch", "checks", trip)
		select {
		case answered <- struct{}{}:
		case <-late:
			for i := range trip.results {
				c.settleReliably(&trip.results[i], Settlement{})
			}
		}
	}()
	timeout := time.NewTimer(left)
	defer timeout.Stop()
	select {
	case <-answered:
		return trip.results, trip.err
	case <-timeout.C:
		close(late)
		return nil, context.DeadlineExceeded
	}
}

func (c *Client) log() *slog.Logger { return cmp.Or(c.logger, slog.Default()) }

// warn is for a fault that can come with every request, and says one in ten seconds at most.
func (c *Client) warn(message string) {
	if last, now := c.lastWarning.Load(), time.Now().Unix(); now-last >= 10 && c.lastWarning.CompareAndSwap(last, now) {
		c.log().Warn(message)
	}
}
