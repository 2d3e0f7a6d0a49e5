package daemon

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
	// snapshotPeriod is for up to a million entries, and grows with more. With the time that a round takes,
	// a shard is never more than 30 s a million old.
	snapshotPeriod = 20 * time.Second
	// A round works on about stepEntries at a time, then rests, so that checks never queue behind it for long.
	stepEntries = 10_000
	stepRest    = 20 * time.Millisecond
)

// keptTable is limit state in memory that outlives the process: it sweeps a table and keeps snapshots of it.
type keptTable struct {
	*counter.Table
	db    *storage.DB
	seed  counter.Seed
	clock engine.Clock

	mu     sync.Mutex // held from reading a shard until it is committed, so that an older copy never lands last
	saved  [counter.Shards]uint64
	buffer []byte
}

// limitState is this node's own limit state, and the clock that it is kept in.
type limitState struct {
	table *counter.Table
	kept  *keptTable
	clock engine.Clock
}

func loadLimitState(h *host) (*limitState, error) {
	if h.options.MaxIdentities < 1 {
		return nil, fmt.Errorf("--max-identities %d: must be 1 or more", h.options.MaxIdentities)
	}
	table, head, dropped, err := h.db.LoadSnapshot(h.options.MaxIdentities)
	if err != nil {
		return nil, err
	}
	if dropped > 0 {
		h.log.Warn().Str("file", h.db.Path()).Int("shards", dropped).Int("of", counter.Shards).
			Msg("dropped a damaged snapshot of limit state: the callers in it start afresh")
	}
	clock := engine.ResumeClock(now(), head.Clock)
	kept := &keptTable{Table: table, db: h.db, seed: head.Seed, clock: clock}
	h.metrics.Gauge("limiterd_identities_tracked", "Limit states in memory, which --max-identities bounds.",
		func() float64 { return float64(table.Len()) })
	h.metrics.Counter("limiterd_identities_evicted_total", "Limit states that were dropped to make room.",
		func() float64 { return float64(table.Evicted()) })
	report := h.reportJob("snapshot")
	h.addJob(func(ctx context.Context) error { return kept.run(ctx, report) })
	return &limitState{table: table, kept: kept, clock: clock}, nil
}

// Reset is an admin write, so it is on disk when it returns.
func (k *keptTable) Reset(request *counter.Request) error {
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

func (k *keptTable) run(ctx context.Context, report func(error)) error {
	for started := time.Now(); sleep(ctx, time.Until(started.Add(k.period()))); {
		started = time.Now()
		report(k.round(ctx))
	}
	if err := k.round(ctx); err != nil {
		return fmt.Errorf("cannot save limit state: %w", err)
	}
	return nil
}

func (k *keptTable) period() time.Duration {
	return time.Duration(float64(snapshotPeriod) * max(1, float64(k.Len())/1e6))
}

// round sweeps and saves every shard. It goes on past a failure, since memory must be freed with a full disk too.
// Once ctx has ended it hurries.
func (k *keptTable) round(ctx context.Context) (firstErr error) {
	for first := 0; first < counter.Shards; {
		entries := stepEntries
		if ctx.Err() != nil {
			entries *= 50
		}
		n := min(max(counter.Shards*entries/(k.Len()+1), 1), counter.Shards-first)
		for index := first; index < first+n && ctx.Err() == nil; index++ {
			k.Sweep(k.clock.Micros(now()), index)
		}
		if err := k.save(first, n, first == 0); firstErr == nil {
			firstErr = err
		}
		if first += n; first < counter.Shards {
			sleep(ctx, stepRest)
		}
	}
	return firstErr
}

// save commits those of n shards that have changed. With always, it saves the clock's reading even if none has.
func (k *keptTable) save(first, n int, always bool) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	var shards []storage.ShardSnapshot
	var versions []uint64
	k.buffer = k.buffer[:0]
	for index := first; index < first+n; index++ {
		if k.Changes(index) == k.saved[index] {
			continue
		}
		var version uint64
		start := len(k.buffer)
		k.buffer, version = k.Snapshot(k.buffer, index)
		shards, versions = append(shards, storage.ShardSnapshot{Index: index, Data: k.buffer[start:]}), append(versions, version)
	}
	if len(shards) == 0 && !always {
		return nil
	}
	if err := k.db.SaveSnapshot(storage.SnapshotHead{Seed: k.seed, Clock: k.clock.Read(now())}, shards); err != nil {
		return err
	}
	for i, shard := range shards {
		k.saved[shard.Index] = versions[i]
	}
	return nil
}
