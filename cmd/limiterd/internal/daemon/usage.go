package daemon

import (
	"context"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
)

// usageKeeping is where this node's usage goes.
type usageKeeping struct {
	recorder *usage.Recorder
	// ledger is nil on a follower.
	ledger *usage.Ledger
}

// keepUsage stores usage in this node's ledger or, given a sink, sends it there.
func keepUsage(h *host, sink usage.Sink) *usageKeeping {
	recorder := usage.NewRecorder(h.options.MaxIdentities)
	h.metrics.Counter("limiterd_hourly_counts_dropped_total", "Hours whose counts were given up, as they could not be stored.",
		func() float64 { return float64(recorder.DroppedHours()) })
	h.metrics.Counter("limiterd_hourly_counts_evicted_total", "Hourly counts that were moved to other, to make room.",
		func() float64 { return float64(recorder.EvictedCounts()) })
	h.metrics.Counter("limiterd_breaches_dropped_total", "Breaches that were logged, but could not be stored.",
		func() float64 { return float64(recorder.DroppedBreaches()) })
	usageHost := usage.Host{Now: now, Log: h.log, Job: h.reportJob}

	if sink != nil {
		flusher := usage.NewFlusher(recorder, sink, usageHost)
		h.addJob(func(ctx context.Context) error {
			flusher.Run(ctx)
			return flusher.Flush(now())
		})
		return &usageKeeping{recorder: recorder}
	}
	ledger := usage.NewLedger(h.db.Usage(), recorder, usageHost)
	h.policies.Watch(func(p *policy.Policy) { ledger.SetPolicy(now(), p) })
	h.addJob(func(ctx context.Context) error {
		ledger.Run(ctx)
		return ledger.Flush(now())
	})
	return &usageKeeping{recorder: recorder, ledger: ledger}
}
