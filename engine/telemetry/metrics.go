package telemetry

import (
	"bufio"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/expfmt"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/policy"
)

// Metrics is an engine.Recorder that counts decisions, and the source of the
// /metrics page. It is safe for concurrent use.
type Metrics struct {
	registry  *prometheus.Registry
	register  promauto.Factory
	decisions *decisionCounts
	limits    *namedLimits
	customers customerCounts
	policy    atomic.Pointer[policy.Policy]
	latency   prometheus.Histogram

	jobFailing, jobSucceeded *prometheus.GaugeVec
	jobFailures              *prometheus.CounterVec
}

// NewMetrics returns metrics with a registry of their own.
func NewMetrics(version string) *Metrics {
	registry := prometheus.NewRegistry()
	register := promauto.With(registry)
	// "job" is the label that Prometheus puts on every series that it scrapes.
	byJob := []string{"name"}
	m := &Metrics{
		registry:  registry,
		register:  register,
		decisions: newDecisionCounts(),
		latency: register.NewHistogram(prometheus.HistogramOpts{
			Name:    "limiterd_decision_duration_seconds",
			Help:    "Time taken to decide a check, or a whole batch.",
			Buckets: []float64{1e-6, 2.5e-6, 5e-6, 1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, .001, .0025, .005, .01, .025, .05, .1},
		}),
		jobFailing: register.NewGaugeVec(prometheus.GaugeOpts{
			Name: "limiterd_job_failing", Help: "1 if the background job's last run failed.",
		}, byJob),
		jobSucceeded: register.NewGaugeVec(prometheus.GaugeOpts{
			Name: "limiterd_job_last_success_timestamp_seconds", Help: "When the background job last ran without an error.",
		}, byJob),
		jobFailures: register.NewCounterVec(prometheus.CounterOpts{
			Name: "limiterd_job_failures_total", Help: "Failed runs of the background job.",
		}, byJob),
	}
	m.policy.Store(policy.Default())
	m.limits = newNamedLimits(&m.policy, &m.decisions.rules)
	registry.MustRegister(m.decisions, m.limits, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	register.NewGauge(prometheus.GaugeOpts{
		Name: "limiterd_build_info", Help: "Always 1; the label has the version.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)
	m.Counter("limiterd_untrusted_forwards_total", "Decisions whose forwarding header was ignored, as the peer is not a trusted proxy.",
		func() float64 { return float64(m.decisions.untrustedForward.Load()) })
	return m
}

// Record counts ds. The time since now is taken as their latency, so this
// should be the engine's last recorder.
func (m *Metrics) Record(now time.Time, ds []engine.Decision) {
	m.decisions.add(ds)
	m.customers.add(ds)
	m.latency.Observe(time.Since(now).Seconds())
}

// RecordSettle implements engine.SettleRecorder.
func (m *Metrics) RecordSettle(_ time.Time, s engine.Settlement) { m.customers.settle(&s) }

// RecordFixed implements engine.FixedRecorder.
func (m *Metrics) RecordFixed(now time.Time, ds []engine.Decision) {
	m.limits.addFixed(ds)
	m.latency.Observe(time.Since(now).Seconds())
}

// SetPolicy says which rules have series, and forgets the counts of the rules and customers that are gone.
func (m *Metrics) SetPolicy(p *policy.Policy) {
	m.policy.Store(p)
	m.customers.keepOnly(p.HasCustomer)
	rules := make(map[string]bool, len(p.Rules()))
	for _, rule := range p.Rules() {
		rules[rule.ID] = true
	}
	m.decisions.rules.keepOnly(func(name string) bool { return rules[strings.TrimPrefix(name, engine.RulePrefix)] })
}

// Totals returns the decisions so far.
func (m *Metrics) Totals() Totals { return m.decisions.totals() }

// Job returns the function through which a background job reports the result of each run.
func (m *Metrics) Job(name string) func(error) {
	failing, failures := m.jobFailing.WithLabelValues(name), m.jobFailures.WithLabelValues(name)
	return func(err error) {
		if err != nil {
			failures.Inc()
			failing.Set(1)
			return
		}
		failing.Set(0)
		m.jobSucceeded.WithLabelValues(name).SetToCurrentTime()
	}
}

// Gauge adds a series whose value is read at each scrape.
func (m *Metrics) Gauge(name, help string, read func() float64) {
	m.register.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
}

// Counter is Gauge for a value that only rises. Its name ends in _total.
func (m *Metrics) Counter(name, help string, read func() float64) {
	m.register.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, read)
}

// WritePage writes every series in Prometheus's text format. Only the given
// customers appear, so a customer's series go when the customer goes.
func (m *Metrics) WritePage(w io.Writer, customers []Customer) error {
	families, err := m.registry.Gather()
	if err != nil {
		return err
	}
	page := bufio.NewWriterSize(w, 64<<10)
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(page, family); err != nil {
			return err
		}
	}
	m.customers.write(page, customers)
	return page.Flush()
}
