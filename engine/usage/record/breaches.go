package record

import (
	"sync"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
)

// maxWaitingBreaches bounds the breaches that wait for a failing disk. Customers, publishers and anonymous callers
// each have this much room, so that a flood of one kind never crowds out another.
const maxWaitingBreaches = 20_000

// breachQueue holds the breaches that are not yet in a batch, oldest first.
type breachQueue struct {
	mu                               sync.Mutex
	waiting                          []engine.Breach
	customers, publishers, anonymous int
	dropped                          uint64
}

func (q *breachQueue) add(b engine.Breach) {
	q.mu.Lock()
	defer q.mu.Unlock()
	queued := &q.anonymous
	if b.Identity.Kind == identity.KindCustomer {
		queued = &q.customers
	} else if !b.Identity.Anonymous() {
		queued = &q.publishers
	}
	if *queued >= maxWaitingBreaches {
		q.dropped++
		return
	}
	*queued++
	q.waiting = append(q.waiting, b)
}

func (q *breachQueue) take() (breaches []engine.Breach) {
	q.mu.Lock()
	defer q.mu.Unlock()
	breaches, q.waiting = q.waiting, nil
	q.customers, q.publishers, q.anonymous = 0, 0, 0
	return breaches
}

// peek needs no copy, since entries are only ever appended.
func (q *breachQueue) peek() []engine.Breach {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting
}

// AddBreach queues a breach for storage, without waiting. Its identity must not share memory with a request.
func (r *Recorder) AddBreach(b engine.Breach) { r.breaches.add(b) }

// DroppedBreaches says how many breaches were given up, because nothing could be stored.
func (r *Recorder) DroppedBreaches() uint64 {
	r.breaches.mu.Lock()
	defer r.breaches.mu.Unlock()
	return r.breaches.dropped
}
