package telemetry

import (
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/policy"
)

type outcomeCounts [outcomeCount]atomic.Uint64

// namedLimits is a prometheus.Collector of the series that name a limit: a rule's, or one of Envoy's.
type namedLimits struct {
	ruleDesc, fixedDesc *prometheus.Desc
	policy              *atomic.Pointer[policy.Policy]
	rules               *byName[outcomeCounts]
	fixed               byName[outcomeCounts]
}

func newNamedLimits(p *atomic.Pointer[policy.Policy], rules *byName[outcomeCounts]) *namedLimits {
	return &namedLimits{
		ruleDesc: prometheus.NewDesc("limiterd_rule_denials_total",
			"Requests that a rule's limit denied, or as a shadow would have.", []string{"rule", "outcome"}, nil),
		fixedDesc: prometheus.NewDesc("limiterd_rls_decisions_total",
			"Descriptors that met a limit in the files of --rls-config, by its name and the outcome.", []string{"limit", "outcome"}, nil),
		policy: p, rules: rules,
	}
}

func (n *namedLimits) addFixed(ds []engine.Decision) {
	for i := range ds {
		if d := &ds[i]; d.Counts() {
			o, _, limitName := outcomeOf(d)
			n.fixed.of(limitName)[o].Add(1)
		}
	}
}

func (n *namedLimits) Describe(descs chan<- *prometheus.Desc) {
	descs <- n.ruleDesc
	descs <- n.fixedDesc
}

// Collect gives each rule that has a limit its series from the start, so that rate() sees their first step.
func (n *namedLimits) Collect(series chan<- prometheus.Metric) {
	send := func(desc *prometheus.Desc, name string, counts *outcomeCounts, o outcome) {
		series <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(counts[o].Load()), strings.ToValidUTF8(name, "?"), o.String())
	}
	p := n.policy.Load()
	for _, rule := range p.Rules() {
		if rule.Limit == nil {
			continue
		}
		counts, shadow := n.rules.of(engine.RulePrefix+rule.ID), rule.Shadow || p.Settings().Shadow
		if !shadow || counts[denied].Load() > 0 {
			send(n.ruleDesc, rule.ID, counts, denied)
		}
		if shadow || counts[shadowed].Load() > 0 {
			send(n.ruleDesc, rule.ID, counts, shadowed)
		}
	}
	for name, counts := range n.fixed.copy() {
		for o := range outcomeCount {
			send(n.fixedDesc, name, counts, o)
		}
	}
}
