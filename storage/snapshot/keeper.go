// Package snapshot makes limit state in memory outlive the process: it sweeps a table, and saves the parts that change.
package snapshot

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/storage"
)

const (
	// period is the time between rounds for up to a million entries, and grows with more. With the time that a round
	// takes, each part is saved at least every 30 s, plus 30 s for each further million entries.
	period = 20 * time.Second
	// A round works on about stepEntries at a time, then rests, so that checks never queue behind it for long.
	stepEntries = 10_000
	stepRest    = 20 * time.Millisecond
)

// Store is where snapshots are kept.
type Store interface {
	LoadSnapshot(capacity int) (table *counter.Table, head storage.SnapshotHead, dropped int, err error)
	SaveSnapshot(head storage.SnapshotHead, parts []storage.SnapshotPart) error
}

// Keeper is a table that is saved while Run runs. It implements counter.Counters.
type Keeper struct {
	*counter.Table
	// Clock goes on from the snapshot's. The table must be charged by it.
	Clock engine.Clock
	// Dropped counts the parts that were damaged, whose callers start afresh.
	Dropped int

	store Store
	seed  counter.Seed
	now   func() time.Time

	mu     sync.Mutex // held from reading a part until it is committed, so that an older copy never lands last
	saved  [counter.Parts]uint64
	buffer []byte
}

// Open loads the stored state into a table of some capacity. It refuses a snapshot of a later release.
func Open(store Store, capacity int, now func() time.Time) (*Keeper, error) {
	table, head, dropped, err := store.LoadSnapshot(capacity)
	if err != nil {
		return nil, err
	}
	for _, edit := range head.Slowdowns {
		table.KeepBuckets(edit.At, edit.Rate)
	}
	k := &Keeper{Table: table, Clock: engine.ResumeClock(now(), head.Clock), Dropped: dropped, store: store, seed: head.Seed, now: now}
	if head.Clock == (engine.ClockReading{}) {
		// A new seed signs tickets from now on, so an early kill must not lose it. If the disk fails, checks still
		// start, and the first round reports that.
		_ = k.save(0, 0, true)
	}
	return k, nil
}

// Reset is an admin's write, so it is on disk when it returns.
func (k *Keeper) Reset(request *counter.Request) error {
	if err := k.Table.Reset(request); err != nil {
		return err
	}
	for _, c := range request.Charges {
		if err := k.save(k.ShardOf(c.Key), 1, false); err != nil {
			return fmt.Errorf("the counters are reset, but a restart would undo that: %w", err)
		}
	}
	return nil
}

// Run sweeps and saves in rounds, and reports how each went. When ctx ends it saves once more.
func (k *Keeper) Run(ctx context.Context, report func(error)) error {
	for started := time.Now(); rest(ctx, time.Until(started.Add(k.period()))); {
		started = time.Now()
		report(k.Round(ctx))
	}
	if err := k.Round(ctx); err != nil {
		return fmt.Errorf("cannot save limit state: %w", err)
	}
	return nil
}

func (k *Keeper) period() time.Duration {
	return time.Duration(float64(period) * max(1, float64(k.Len())/1e6))
}

// Round sweeps and saves every part. It goes on past a failure, since memory must be freed with a full disk too.
// Once ctx has ended it hurries.
func (k *Keeper) Round(ctx context.Context) (firstErr error) {
	for first := 0; first < counter.Parts; {
		entries := stepEntries
		if ctx.Err() != nil {
			entries *= 50
		}
		n := min(max(counter.Parts*entries/(k.Len()+1), 1), counter.Parts-first)
		for part := first; part < first+n && ctx.Err() == nil; part++ {
			k.Sweep(k.Clock.Micros(k.now()), part)
		}
		if err := k.save(first, n, first == 0); firstErr == nil {
			firstErr = err
		}
		if first += n; first < counter.Parts {
			rest(ctx, stepRest)
		}
	}
	return firstErr
}

// save commits those of n parts that have changed. With always, it saves the clock's reading even if none has.
func (k *Keeper) save(first, n int, always bool) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	var parts []storage.SnapshotPart
	var changes []uint64
	buffer := k.buffer[:0]
	for index := first; index < first+n; index++ {
		if k.Changes(index) == k.saved[index] {
			continue
		}
		var upTo uint64
		start := len(buffer)
		buffer, upTo = k.Snapshot(buffer, index)
		parts, changes = append(parts, storage.SnapshotPart{Index: index, Data: buffer[start:]}), append(changes, upTo)
	}
	const usualBuffer = 4 << 20 // a flood of tickets needs a far larger one, which is not kept
	if cap(buffer) <= usualBuffer {
		k.buffer = buffer
	}
	if len(parts) == 0 && !always {
		return nil
	}
	head := storage.SnapshotHead{Version: counter.SnapshotVersion, Seed: k.seed, Clock: k.Clock.Read(k.now()), Slowdowns: k.Slowdowns()}
	if err := k.store.SaveSnapshot(head, parts); err != nil {
		return err
	}
	for i, part := range parts {
		k.saved[part.Index] = changes[i]
	}
	return nil
}

// rest waits, and says false if ctx ended first.
func rest(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
