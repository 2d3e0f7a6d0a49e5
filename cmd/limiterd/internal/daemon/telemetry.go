package daemon

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/release"
	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/telemetry"
	"github.com/limiterd/limiterd/engine/usage/billing"
	"github.com/limiterd/limiterd/engine/usage/record"
)

// observer is told of each call to the engine, with the caller's trace headers.
type observer = func(start time.Time, decisions []engine.Decision, traceparent, tracestate []byte)

func newBreachLog(h *host, recorder *record.Recorder) *telemetry.BreachLog {
	breaches := telemetry.NewBreachLog(h.log, recorder.AddBreach)
	h.metrics.Counter("limiterd_breaches_total", "Lines of the breach log. Each stands for one denial or more.",
		func() float64 { return float64(breaches.Counts().Lines) })
	h.metrics.Counter("limiterd_unlogged_denials_total", "Denials of callers other than customers that came too fast for the breach log.",
		func() float64 { return float64(breaches.Counts().Unlogged) })
	h.addJob(func(ctx context.Context) error {
		breaches.Run(ctx, now)
		return nil
	})
	return breaches
}

// newObserver gives nil unless tracing is on.
func newObserver(h *host) (observer, error) {
	tracer, err := telemetry.NewTracer(context.Background(), release.Version(), h.log)
	if tracer == nil {
		return nil, err
	}
	h.addJob(func(ctx context.Context) error {
		<-ctx.Done()
		if err := tracer.Close(); err != nil {
			h.log.Warn().Err(err).Msg("the last spans were not exported")
		}
		return nil
	})
	return tracer.Observe, nil
}

func writeMetrics(w io.Writer, metrics *telemetry.Metrics, n *node) error {
	p, tripped, quotas := n.engine.Policy(), n.engine.TrippedValves(now()), n.engine.CustomerQuotas(now())
	customers := make([]telemetry.Customer, 0, p.Counts().Customers)
	for c := range p.Customers() {
		shown := telemetry.Customer{ID: c.ID, Enforced: c.State == policy.Enforcement, Quotas: quotas[c.ID]}
		_, shown.ValveTripped = slices.BinarySearch(tripped, c.ID)
		if tier, ok := p.Tier(c.Tier); ok {
			shown.TierRPS = tier.RPS
		}
		if n.usage.Ledger != nil {
			// A failing disk costs these two series, not the page that reports the failure.
			finished, _ := n.usage.Ledger.Finished(c.ID)
			shown.DailyP95, shown.MonthlyP95 = p95RPS(finished.Day), p95RPS(finished.Month)
		}
		customers = append(customers, shown)
	}
	return metrics.WritePage(w, customers)
}

func p95RPS(figure *billing.PeriodSummary) *float64 {
	if figure == nil {
		return nil
	}
	return new(figure.P95RPS())
}

// reportJob gives the function that a background job calls after each run. A job that keeps failing is logged
// once a minute.
func (h *host) reportJob(name string) func(error) {
	count := h.metrics.Job(name)
	failures := h.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	var failing atomic.Bool
	return func(err error) {
		count(err)
		switch wasFailing := failing.Swap(err != nil); {
		case err != nil:
			failures.Error().Str("job", name).Err(err).Msg("a background job failed")
		case wasFailing:
			h.log.Info().Str("job", name).Msg("a background job works again")
		}
	}
}
