package engine

import "github.com/limiterd/limiterd/engine/counter"

// The labels under which metrics count limits. All rules share one, and so do all the limits of tiers.
const (
	NoLimit counter.Label = iota
	AnonymousHourly
	SiteHourly
	PublisherHourly
	PublisherRPS
	TierLimit
	SafetyValve
	RuleLimit
	// Labels counts them.
	Labels
)

// LabelName is a label's text. It is also the name of its limit, or the part of the name before the colon.
func LabelName(label counter.Label) string {
	return [Labels]string{"none", "anonymous_hourly", "site_hourly", "publisher_hourly", "publisher_rps", "tier", "safety_valve", "rule"}[label]
}

// RulePrefix comes before a rule's id in the name of its limit.
const RulePrefix = "rule:"
