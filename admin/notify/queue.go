package notify

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/limiterd/limiterd/engine/event"
)

const (
	pollPeriod = 500 * time.Millisecond
	// A round stores its results when it ends, so a kill repeats at most this many deliveries.
	roundSize = 100
	// roundFailures in a row end a round, so that a receiver which is down is not asked for every event in turn.
	roundFailures = 3
	// eventsEachCommit keeps the transaction that queues new events short.
	eventsEachCommit = 2000
)

// receiver is where a queue's deliveries go.
type receiver interface {
	// paused stops the queue where it is.
	paused() bool
	// addresses gives one entry for each delivery that an event needs.
	addresses(now time.Time, e event.Event) []string
	send(ctx context.Context, e event.Event, to string) error
}

// waitError is a failure for which the receiver has said how long to wait.
type waitError struct {
	error
	wait time.Duration
}

// Health says how a receiver is doing.
type Health struct {
	Pending       int        `json:"pending" doc:"Deliveries that have yet to succeed"`
	OldestPending *time.Time `json:"oldest_pending" doc:"When the oldest of those was queued"`
	Failed        int        `json:"failed" doc:"Deliveries that were given up after three days"`
	LastDelivered *time.Time `json:"last_delivered"`
	LastError     string     `json:"last_error" doc:"Why the latest attempt failed; empty if it succeeded"`

	// FailedAttempts counts from the start of the process.
	FailedAttempts uint64 `json:"-"`
}

// queue follows the log of events for one receiver. Only run changes cursor and pending.
type queue struct {
	name     string
	receiver receiver
	store    Store
	now      func() time.Time

	cursor  uint64
	pending []*Delivery // by position
	// retryAll asks run to try every pending delivery without waiting.
	retryAll chan struct{}

	mu     sync.Mutex
	health Health
}

// loadQueue goes on where the receiver was. One that has no cursor starts after the position first.
func loadQueue(name string, r receiver, store Store, now func() time.Time, first uint64) (*queue, error) {
	q := &queue{name: name, receiver: r, store: store, now: now, retryAll: make(chan struct{}, 1)}
	cursor, found, err := store.DeliveryCursor(name)
	if q.cursor = cursor; !found {
		q.cursor = first
	}
	var latest time.Time
	err = errors.Join(err, q.scan(Delivery{}, func(d Delivery) bool {
		switch d.State {
		case Pending:
			q.pending = append(q.pending, &d)
		case Failed:
			q.health.Failed++
		case Delivered:
			if q.health.LastDelivered == nil {
				q.health.LastDelivered = d.LastAttempt
			}
		}
		if d.LastAttempt != nil && d.LastAttempt.After(latest) {
			latest, q.health.LastError = *d.LastAttempt, d.Error
		}
		return true
	}))
	slices.Reverse(q.pending)
	q.publishBacklog()
	q.makeAllDue() // a restart often comes with the fix
	return q, err
}

// scan visits the stored deliveries that come before one, or all if that is the zero Delivery, newest first.
func (q *queue) scan(before Delivery, visit func(Delivery) bool) error {
	var decodeErr error
	err := q.store.ScanDeliveries(q.name, before.Position, before.To, func(record []byte) bool {
		var d Delivery
		decodeErr = json.Unmarshal(record, &d)
		return decodeErr == nil && visit(d)
	})
	return errors.Join(err, decodeErr)
}

func (q *queue) retryNow() { signal(q.retryAll) }

func (q *queue) makeAllDue() {
	for _, d := range q.pending {
		d.NextAttempt = &d.Queued
	}
}

func (q *queue) readHealth() Health {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.health
}

func (q *queue) publishBacklog() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.health.Pending, q.health.OldestPending = len(q.pending), nil; len(q.pending) > 0 {
		q.health.OldestPending = new(q.pending[0].Queued)
	}
}

// run queues and sends until ctx ends. It reports the failures of the database; those of the receiver are in its Health.
func (q *queue) run(ctx context.Context, report func(error)) {
	for wait := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-q.retryAll:
			q.makeAllDue()
		case <-time.After(wait):
		}
		if wait = pollPeriod; q.receiver.paused() {
			continue
		}
		queueErr := q.queueNewEvents()
		more, sendErr := q.sendRound(ctx)
		if report(errors.Join(queueErr, sendErr)); more {
			wait = 0
		}
	}
}

func (q *queue) queueNewEvents() error {
	for {
		now, cursor := q.now().UTC().Truncate(time.Second), q.cursor
		var added []*Delivery
		err := q.store.ScanEvents(cursor, func(position uint64, e event.Event) bool {
			for _, to := range q.receiver.addresses(now, e) {
				added = append(added, &Delivery{Position: position, Event: e.ID, Type: e.Type, Customer: e.Customer, To: to, State: Pending, Queued: now, NextAttempt: &now})
			}
			cursor = position
			return cursor < q.cursor+eventsEachCommit
		})
		if err != nil || cursor == q.cursor {
			return err
		}
		if err := q.save(cursor, added); err != nil {
			return err
		}
		q.cursor, q.pending = cursor, append(q.pending, added...)
		q.publishBacklog()
	}
}

func (q *queue) save(cursor uint64, deliveries []*Delivery) error {
	records := make([]event.DeliveryRecord, len(deliveries))
	for i, d := range deliveries {
		encoded, err := json.Marshal(d)
		if err != nil {
			return err
		}
		records[i] = event.DeliveryRecord{Position: d.Position, To: d.To, Encoded: encoded}
	}
	return q.store.SaveDeliveries(q.name, cursor, records)
}
