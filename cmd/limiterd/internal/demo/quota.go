package demo

import (
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/daemon"
	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
)

// useQuotas charges each company's quota with about what its history has used of it. That goes through an engine that
// shares the daemon's counters but records nothing, and in which no rate or valve is in the way.
func useQuotas(d daemon.DemoParts, now time.Time) error {
	draft := d.Policies.Current().EditAt(now)
	var requests []engine.Request
	for _, c := range companies() {
		tier, ok := draft.Tier(c.tier)
		if !ok {
			continue
		}
		for _, quota := range tier.Limits {
			if _, err := draft.PutTier(policy.Tier{ID: tier.ID, Name: tier.Name, Limits: tier.Limits}); err != nil {
				return err
			}
			if _, err := draft.PutCustomer(policy.Customer{ID: c.id(), Name: c.name, Tier: c.tier, State: policy.Enforcement}); err != nil {
				return err
			}
			requests = append(requests, engine.Request{Evidence: identity.Evidence{Customer: c.id()}, Cost: c.usedOf(quota, now)})
		}
	}
	p, _ := draft.Finish()
	engine.New(engine.Config{Policy: p, Counters: d.Counters, Clock: d.Clock}).Check(now, requests, make([]engine.Decision, len(requests)))
	return nil
}

func (c *company) usedOf(quota *policy.Limit, now time.Time) int64 {
	start := usage.MonthOf(now).Time()
	if quota.Period == policy.Day {
		start = usage.DayOf(now).Time()
	}
	used := min(int64(c.rps*now.Sub(start).Seconds())+1, *quota.Count*9/10)
	if c.id() == outgrown { // so that it is warned, whatever the hour
		return max(used, *quota.Count*8/10)
	}
	return used
}
