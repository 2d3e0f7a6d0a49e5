package notify

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/event"
)

// sendTimeout bounds one attempt.
const sendTimeout = 20 * time.Second

var errEventExpired = errors.New("the event is no longer kept")

// sendRound tries the deliveries that are due, oldest first. It reports whether it left some that could go at once.
func (q *queue) sendRound(ctx context.Context) (more bool, err error) {
	var tried []*Delivery
	began, failures := q.now(), 0
	for _, d := range q.pending {
		if d.NextAttempt.After(began) {
			continue
		}
		if failures == roundFailures || ctx.Err() != nil || q.receiver.paused() {
			break
		}
		// A slow receiver's round ends early, so that its results and new events show soon.
		if more = len(tried) == roundSize || len(tried) > 0 && q.now().Sub(began) > time.Second; more {
			break
		}
		var finished bool
		if finished, err = q.attempt(ctx, d); !finished {
			break
		}
		if tried, failures = append(tried, d), failures+1; d.State == Delivered {
			failures = 0
		}
	}
	if len(tried) == 0 {
		return more, err
	}
	// If this cannot be stored, a restart sends these again, with the same ids.
	err = errors.Join(err, q.save(q.cursor, tried))
	q.pending = slices.DeleteFunc(q.pending, func(d *Delivery) bool { return d.State != Pending })
	q.publishBacklog()
	return more, err
}

// attempt sends a delivery once and notes the result, unless the database fails or ctx ends first.
func (q *queue) attempt(ctx context.Context, d *Delivery) (finished bool, _ error) {
	var e event.Event
	if err := q.store.ScanEvents(d.Position-1, func(_ uint64, found event.Event) bool { e = found; return false }); err != nil {
		return false, err
	}
	failure := errEventExpired
	if e.ID == d.Event {
		limited, cancel := context.WithTimeout(ctx, sendTimeout)
		defer cancel()
		if failure = q.receiver.send(limited, e, d.To); failure != nil && ctx.Err() != nil {
			return false, nil
		}
	}
	asked, _ := errors.AsType[waitError](failure)
	d.note(q.now(), failure, asked.wait)

	q.mu.Lock()
	defer q.mu.Unlock()
	if q.health.LastError = d.Error; failure == nil {
		q.health.LastDelivered = d.LastAttempt
	} else {
		q.health.FailedAttempts++
	}
	if d.State == Failed {
		q.health.Failed++
	}
	return true, nil
}

// DeliveryLog is a receiver's deliveries of the last 90 days.
type DeliveryLog struct{ queue *queue }

// Scan visits the deliveries that come before one, or all if that is the zero Delivery, newest first, until visit returns false.
func (l DeliveryLog) Scan(before Delivery, visit func(Delivery) bool) error {
	if l.queue == nil {
		return nil
	}
	return l.queue.scan(before, visit)
}
