package telemetry

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
)

const sourceCount = int(identity.Sources)

type outcome uint8

const (
	allowed outcome = iota
	denied
	shadowed // served, though a shadow limit would have denied it
	outcomeCount
)

func (o outcome) String() string { return [...]string{"allowed", "denied", "shadowed"}[o] }

// canMeet reports whether a caller from source can be held to l. Those series
// exist from the start, so that rate() sees their first step.
func canMeet(source identity.Source, l counter.Label) bool {
	switch l {
	case engine.AnonymousHourly, engine.SiteHourly:
		return source == identity.Session || source == identity.IP
	case engine.PublisherHourly, engine.PublisherRPS:
		return source == identity.AccessToken
	case engine.TierLimit, engine.SafetyValve:
		return source == identity.AccessToken || source == identity.CIDR
	default:
		return true
	}
}

const cellCount = sourceCount * int(outcomeCount) * int(engine.Labels)

// A cell numbers one combination of source, outcome and limit.
type cell uint8

func cellAt(s identity.Source, o outcome, l counter.Label) cell {
	return (cell(s)*cell(outcomeCount)+cell(o))*cell(engine.Labels) + cell(l)
}

func (c cell) labels() (identity.Source, outcome, counter.Label) {
	rest := c / cell(engine.Labels)
	return identity.Source(rest / cell(outcomeCount)), outcome(rest % cell(outcomeCount)), counter.Label(c % cell(engine.Labels))
}

// outcomeOf also gives the limit that the decision is counted under.
func outcomeOf(d *engine.Decision) (_ outcome, label counter.Label, limitName string) {
	switch {
	case !d.Allowed:
		return denied, d.Label, d.LimitName
	case d.ShadowLimit != "":
		return shadowed, d.ShadowLabel, d.ShadowLimit
	default:
		return allowed, d.Label, d.LimitName
	}
}

// Totals are the decisions since the start.
type Totals struct {
	// BySource is indexed by identity.Source.
	BySource [sourceCount]Outcomes
	// UntrustedForward counts the decisions whose forwarding header was
	// ignored, because the peer is not a trusted proxy.
	UntrustedForward uint64
}

// AddGrowth adds how much each count has risen from one reading to another.
func (t *Totals) AddGrowth(before, after Totals) {
	grown := func(before, after uint64) uint64 { return max(before, after) - before }
	t.UntrustedForward += grown(before.UntrustedForward, after.UntrustedForward)
	for i := range t.BySource {
		t.BySource[i].Allowed += grown(before.BySource[i].Allowed, after.BySource[i].Allowed)
		t.BySource[i].Denied += grown(before.BySource[i].Denied, after.BySource[i].Denied)
		t.BySource[i].Shadowed += grown(before.BySource[i].Shadowed, after.BySource[i].Shadowed)
	}
}

// Outcomes counts each decision once.
type Outcomes struct {
	Allowed, Denied uint64
	// Shadowed requests were served, though a shadow limit would have denied them.
	Shadowed uint64
}

// decisionCounts is a prometheus.Collector over plain atomic counters.
type decisionCounts struct {
	desc             *prometheus.Desc
	cells            [cellCount]atomic.Uint64
	untrustedForward atomic.Uint64
	rules            byName[outcomeCounts]
}

func newDecisionCounts() *decisionCounts {
	return &decisionCounts{desc: prometheus.NewDesc("limiterd_decisions_total",
		"Decisions by the caller's source, the outcome, and the limit that denied or had the least left.",
		[]string{"source", "outcome", "limit"}, nil)}
}

// add sums ds on the stack, then touches each shared counter once.
func (c *decisionCounts) add(ds []engine.Decision) {
	var (
		sums      [cellCount]uint32
		used      = make([]cell, 0, cellCount)
		untrusted uint64
	)
	for i := range ds {
		d := &ds[i]
		if !d.Counts() {
			continue
		}
		o, label, limitName := outcomeOf(d)
		if label == engine.RuleLimit && o != allowed {
			c.rules.of(limitName)[o].Add(1)
		}
		at := cellAt(d.Source, o, label)
		if sums[at] == 0 {
			used = append(used, at)
		}
		sums[at]++
		if d.UntrustedForward {
			untrusted++
		}
	}
	for _, at := range used {
		c.cells[at].Add(uint64(sums[at]))
	}
	if untrusted > 0 {
		c.untrustedForward.Add(untrusted)
	}
}

func (c *decisionCounts) totals() Totals {
	t := Totals{UntrustedForward: c.untrustedForward.Load()}
	for at := range cell(cellCount) {
		source, o, _ := at.labels()
		of := &t.BySource[source]
		*[...]*uint64{allowed: &of.Allowed, denied: &of.Denied, shadowed: &of.Shadowed}[o] += c.cells[at].Load()
	}
	return t
}

func (c *decisionCounts) Describe(descs chan<- *prometheus.Desc) { descs <- c.desc }

func (c *decisionCounts) Collect(series chan<- prometheus.Metric) {
	for at := range cell(cellCount) {
		source, o, limit := at.labels()
		possible := canMeet(source, limit) && (o == allowed || limit != engine.NoLimit)
		if n := c.cells[at].Load(); n > 0 || possible {
			series <- prometheus.MustNewConstMetric(c.desc, prometheus.CounterValue, float64(n),
				source.String(), o.String(), engine.LabelName(limit))
		}
	}
}
