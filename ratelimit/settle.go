package ratelimit

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/segmentio/encoding/json"

	"github.com/limiterd/limiterd/gateway/answer"
	"github.com/limiterd/limiterd/gateway/ticket"
)

// Settlement is how a request ended: the fields of POST /v1/settle.
type Settlement = answer.Settle

// Settle ends a request whose result has a Ticket. It frees the request's place under any concurrency limit, and makes
// Cost, if it is set, what the request used. It reports false for a ticket that was settled before, and for the empty
// one of a check that the daemon did not answer. After [ErrUnavailable] it is safe to call again.
func (c *Client) Settle(ctx context.Context, s Settlement) (settled bool, err error) {
	result, err := c.sendSettlement(ctx, s)
	return result.Settled, err
}

// KeepAlive keeps a result's place under a concurrency limit for as long as the request runs, which may be longer than
// ticket_seconds. Call stop once, before Settle.
func (c *Client) KeepAlive(result Result) (stop func()) {
	if result.TicketSeconds == 0 {
		return func() {}
	}
	return ticket.KeepAlive(result.TicketSeconds, func() int {
		renewed, _ := c.sendSettlement(context.Background(), Settlement{Ticket: result.Ticket, Renew: true}) // there will be another try
		return renewed.TicketSeconds
	})
}

func (c *Client) sendSettlement(ctx context.Context, s Settlement) (answer.Settled, error) {
	if s.Ticket == "" {
		return answer.Settled{}, nil
	}
	if len(s.Ticket) > answer.MaxCheckBytes {
		return answer.Settled{}, errTooLarge
	}
	b, index := c.queueSettlement(s)
	if err := b.wait(ctx); err != nil {
		return answer.Settled{}, err
	}
	if b.err != nil {
		return answer.Settled{}, fmt.Errorf("%w: %w", ErrUnavailable, b.err)
	}
	switch result := b.results[index]; {
	case result.Retry:
		return answer.Settled{}, fmt.Errorf("%w: %s", ErrUnavailable, result.Error)
	case result.Error != "":
		return answer.Settled{}, fmt.Errorf("%w: %s", ErrInvalid, result.Error)
	default:
		return result, nil
	}
}

func (c *Client) queueSettlement(s Settlement) (b *batch[answer.Settled], index int) {
	text, _ := json.Marshal(&s) // strings and numbers cannot fail
	return c.settles.add(text)
}

// settleReliably is for a request that has no caller left to hear of a failure.
func (c *Client) settleReliably(result *Result, s Settlement) {
	if s.Ticket = result.Ticket; s.Ticket == "" {
		return
	}
	if result.TicketSeconds == 0 && s.Cost == nil && s.Status < http.StatusInternalServerError {
		c.queueSettlement(s) // this only lets the daemon forget the ticket, so nothing waits for it
		return
	}
	done := func() bool {
		_, err := c.Settle(context.Background(), s)
		return !errors.Is(err, ErrUnavailable)
	}
	if !done() && !c.retries.Add(done) {
		c.warn("too many requests are waiting to be settled: this one keeps the cost that it was checked with")
	}
}
