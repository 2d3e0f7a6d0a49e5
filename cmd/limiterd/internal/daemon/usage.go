package daemon

import (
	"context"
	"errors"
	"sync"

	"github.com/limiterd/limiterd/admin"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/activity"
	"github.com/limiterd/limiterd/engine/usage/billing"
	"github.com/limiterd/limiterd/engine/usage/commit"
	"github.com/limiterd/limiterd/engine/usage/record"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// usageParts is where this node's usage goes. A follower has only the recorder.
type usageParts struct {
	recorder  *record.Recorder
	tables    *tables.DB
	committer *commit.Committer
	admin.Usage
}

// startUsage counts this node's usage. A primary, whose sink is nil, stores it and closes its periods. A follower
// only hands it to the sink, which is its spool.
func startUsage(h *host, sink usage.Sink) *usageParts {
	recorder := newRecorder(h)
	usageHost := usage.Host{Now: now, Log: h.log, Job: h.reportJob}
	if sink != nil {
		flusher := record.NewFlusher(recorder, sink, usageHost)
		h.addJob(func(ctx context.Context) error {
			flusher.Run(ctx)
			return flusher.Flush(now())
		})
		return &usageParts{recorder: recorder}
	}

	db := tables.New(h.db.Usage(), recorder, usageHost)
	ledger := billing.NewLedger(db, h.policies.Current())
	h.policies.Watch(func(p *policy.Policy) { ledger.SetPolicy(now(), p) })
	log := activity.NewLog(db, h.policies.Current, h.options.MaxIdentities)
	committer := commit.New(db, ledger, log, commit.QuotaAlerts{})
	flusher := record.NewFlusher(recorder, committer, usageHost)
	h.addJob(func(ctx context.Context) error {
		// Nothing is closed before the first flush. If that fails, the flusher tries again at once, and reports it.
		_ = flusher.FlushSamples(now())
		var jobs sync.WaitGroup
		jobs.Go(func() { flusher.Run(ctx) })
		jobs.Go(func() { ledger.Run(ctx) })
		jobs.Go(func() { log.Run(ctx) })
		jobs.Wait()
		return errors.Join(flusher.Flush(now()), ledger.StorePolicyChanges())
	})
	return &usageParts{recorder, db, committer, admin.Usage{Ledger: ledger, Activity: log, Flusher: flusher}}
}

func newRecorder(h *host) *record.Recorder {
	recorder := record.NewRecorder(h.options.MaxIdentities)
	h.metrics.Counter("limiterd_hourly_counts_dropped_total", "Hours whose counts were given up, as they could not be stored.",
		func() float64 { return float64(recorder.DroppedHours()) })
	h.metrics.Counter("limiterd_hourly_counts_evicted_total", "Hourly counts that were moved to other, to make room.",
		func() float64 { return float64(recorder.EvictedCounts()) })
	h.metrics.Counter("limiterd_breaches_dropped_total", "Breaches that were logged, but could not be stored.",
		func() float64 { return float64(recorder.DroppedBreaches()) })
	return recorder
}
