package usage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
)

// Ledger stores usage and answers questions about it. Its answers include what its own node has recorded but not
// yet stored. It is safe for concurrent use.
type Ledger struct {
	store    Store
	recorder *Recorder
	flusher  *Flusher
	host     Host

	policy  atomic.Pointer[policy.Policy]
	roster  roster
	leaps   leapWatch
	openDay atomic.Int64 // the day before which the latest settling began to close; 0 if there was none
	groups  [groupCount]groupState

	writing sync.Mutex
	peaks   peaks
}

// NewLedger makes a Ledger that takes a Recorder's usage, and any other that is handed to Commit. Call SetPolicy
// before anything else.
func NewLedger(store Store, recorder *Recorder, host Host) *Ledger {
	l := &Ledger{store: store, recorder: recorder, host: host, peaks: peaks{}}
	l.flusher = NewFlusher(recorder, l, host)
	return l
}

// Run flushes, closes days and months, and applies retention until ctx ends. Call Flush once more when nothing
// more will be recorded.
func (l *Ledger) Run(ctx context.Context) {
	var jobs sync.WaitGroup
	jobs.Go(func() { l.flusher.Run(ctx) })
	jobs.Go(func() {
		l.host.repeat(ctx, "p95", retryInterval, func(now time.Time) error {
			return errors.Join(l.Settle(ctx, now), l.Survey(ctx, now))
		})
	})
	jobs.Go(func() {
		l.host.repeat(ctx, "retention", retryInterval, func(now time.Time) error { return l.Tidy(ctx, now) })
	})
	jobs.Wait()
}

// Flush stores everything that was recorded.
func (l *Ledger) Flush(now time.Time) error {
	if err := l.flusher.Flush(now); err != nil {
		return err
	}
	return l.update(func(*book) error { return nil })
}

// Commit stores a batch together with its number, unless that number is stored already.
func (l *Ledger) Commit(batch *Batch) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	var fresh bool
	var lateUptime []Day
	err := l.updateLocked(func(b *book) error {
		applied, err := b.receipts(batch.Node)
		if fresh = !applied.has(batch.Number); err != nil || !fresh {
			return err
		}
		if lateUptime, err = l.applyUptime(b, batch); err != nil {
			return err
		}
		return errors.Join(l.applyTraffic(b, batch.Traffic), b.addCounts(batch.Counts, l.recorder.room),
			b.addBreaches(batch.Breaches), b.putReceipts(batch.Node, applied.with(batch.Number)))
	})
	if err != nil {
		return fmt.Errorf("store usage: %w", err)
	}
	for i := range batch.Traffic {
		traffic := &batch.Traffic[i]
		if fresh {
			l.peaks.add(traffic)
		}
		if slices.ContainsFunc(traffic.Samples, func(s Sample) bool { return l.mayBeClosed(s.Slot.day()) }) {
			l.groups[groupOf(traffic.Customer)].unsettled.Store(true)
		}
	}
	if len(lateUptime) > 0 {
		for i := range l.groups {
			l.groups[i].unsettled.Store(true)
		}
	}
	return nil
}

func (l *Ledger) mayBeClosed(day Day) bool {
	open := Day(l.openDay.Load())
	return open == 0 || day < open
}

func (l *Ledger) applyUptime(b *book, batch *Batch) (late []Day, err error) {
	days, err := b.markUp(batch.UpFrom, batch.UpEnd)
	if late = slices.DeleteFunc(days, func(day Day) bool { return !l.mayBeClosed(day) }); err != nil || len(late) == 0 {
		return nil, err
	}
	return late, b.touchAll(late)
}

func (l *Ledger) applyTraffic(b *book, all []Traffic) error {
	for i := range all {
		for _, s := range all[i].Samples {
			b.pacer.Pause()
			if err := b.addToJournal(all[i].Customer, l.peaks.raise(s, &all[i])); err != nil {
				return err
			}
		}
	}
	return nil
}

// errRollBack ends a transaction that has nothing to commit.
var errRollBack = errors.New("roll back")

// update runs a write transaction, which also stores any changes of terms that are waiting.
func (l *Ledger) update(write func(*book) error) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.updateLocked(write)
}

func (l *Ledger) updateLocked(write func(*book) error) error {
	changes, unchanged := l.roster.waiting(), false
	err := l.store.Update(func(tx Tx) error {
		b := newBook(tx, l.flusher.pacer())
		if err := b.applyTerms(changes); err != nil {
			return err
		}
		if err := write(b); err != nil {
			return err
		}
		if err := b.saveSheets(); err != nil || b.changed {
			return err
		}
		unchanged = true
		return errRollBack
	})
	if err != nil && !unchanged {
		return err
	}
	l.roster.stored(changes)
	return nil
}

// view reads what is stored.
func (l *Ledger) view(read func(*book) error) error {
	// Reads are short, and someone is waiting for them, so they are not paced.
	return l.store.View(func(tx Tx) error { return read(newBook(tx, nil)) })
}

// snapshot is a moment at which each request is in exactly one place: stored, waiting, or in the Recorder.
type snapshot struct {
	*book
	waiting  *Batch
	recorder *Recorder
	started  Slot // when this node did, or 0
}

// viewAll reads what is stored and what is not yet.
func (l *Ledger) viewAll(read func(*snapshot) error) error {
	f := l.flusher
	f.mu.RLock()
	defer f.mu.RUnlock()
	return l.view(func(b *book) error {
		s := &snapshot{book: b, waiting: &Batch{}, recorder: l.recorder, started: f.started}
		if f.waiting != nil {
			applied, err := b.receipts(f.node)
			if err != nil {
				return err
			}
			if !applied.has(f.waiting.Number) {
				s.waiting = f.waiting
			}
		}
		return read(s)
	})
}
