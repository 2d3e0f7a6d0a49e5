package daemon

import (
	"context"
	"fmt"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/storage/snapshot"
)

// limitState is this node's own limit state, and the clock that it is kept in.
type limitState struct {
	table *counter.Table
	kept  *snapshot.Keeper
	clock engine.Clock
}

func loadLimitState(h *host) (*limitState, error) {
	if h.options.MaxIdentities < 1 {
		return nil, fmt.Errorf("--max-identities %d: must be 1 or more", h.options.MaxIdentities)
	}
	kept, err := snapshot.Open(h.db, h.options.MaxIdentities, now)
	if err != nil {
		return nil, err
	}
	if kept.Dropped > 0 {
		h.log.Warn().Str("file", h.db.Path()).Int("shards", kept.Dropped).Int("of", counter.Parts).
			Msg("dropped a damaged snapshot of limit state: the callers in it start afresh")
	}
	h.metrics.Gauge("limiterd_identities_tracked", "Limit states and tickets in memory, which --max-identities bounds.",
		func() float64 { return float64(kept.Len()) })
	h.metrics.Gauge("limiterd_keys_tracked", "Limit states in memory that are counted by a key, a header or a parameter.",
		func() float64 { return float64(kept.Keyed()) })
	h.metrics.Gauge("limiterd_tickets_tracked", "Tickets in memory that can still be settled, once for each slot that they took.",
		func() float64 { return float64(kept.Tickets()) })
	h.metrics.Counter("limiterd_identities_evicted_total", "Limit states and tickets that were dropped to make room.",
		func() float64 { return float64(kept.Evicted()) })
	report := h.reportJob("snapshot")
	h.addJob(func(ctx context.Context) error { return kept.Run(ctx, report) })
	return &limitState{table: kept.Table, kept: kept, clock: kept.Clock}, nil
}
