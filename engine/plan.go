package engine

import (
	"math"
	"slices"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/limit"
	"github.com/limiterd/limiterd/engine/policy"
)

const hour = 3600

// plan is a policy worked out into the limits that requests are charged to. It never changes.
// A list of limits is empty where the policy sets none.
type plan struct {
	policy *policy.Policy
	chain  identity.Chain

	anonymous, site, publisher []*counter.Limit
	customers                  map[string]*customerPlan
	rules                      []rulePlan
	index                      *ruleIndex
}

type customerPlan struct {
	key    counter.Key
	group  uint16
	limits []*counter.Limit

	// What it was made from. Versions of a policy share the objects that an edit leaves alone.
	customer *policy.Customer
	tier     *policy.Tier
	settings *policy.Settings
}

type rulePlan struct {
	*policy.Rule
	// A customer's state is pinned, so it meets the rule's window as a limit of its own.
	window, customerWindow, ceiling []*counter.Limit
}

// compiler makes limits for one policy, which comes into force at now.
type compiler struct {
	settings *policy.Settings
	now      int64
}

func compile(p *policy.Policy, verifier identity.Verifier, previous *plan, now int64) *plan {
	s := p.Settings()
	c := compiler{settings: s, now: now}
	next := &plan{
		policy:    p,
		chain:     identity.Chain{Directory: p, Verifier: verifier},
		anonymous: c.window("anonymous_hourly", s.AnonymousHourly, hour),
		site:      c.window("site_hourly", c.ceiling(s.AnonymousHourly), hour),
		publisher: c.window("publisher_hourly", s.PublisherHourly, hour),
		customers: make(map[string]*customerPlan, len(previous.customers)),
	}
	if s.PublisherRPS != nil {
		// With no burst of its own, the bucket is as deep as a tier's would be.
		burst := (&policy.Limit{RPS: s.PublisherRPS, Burst: s.PublisherBurst}).EffectiveBurst()
		next.publisher = append(next.publisher, c.bucket("publisher_rps", *s.PublisherRPS, burst, previous.publisher))
	}
	for customer := range p.Customers() {
		tier, _ := p.Tier(customer.Tier)
		next.customers[customer.ID] = c.customer(customer, tier, previous.customers[customer.ID])
	}
	for _, rule := range p.Rules() {
		next.rules = append(next.rules, c.rule(rule))
	}
	next.index = indexRules(p.Rules())
	return next
}

func (c compiler) window(name string, count *int64, seconds int64) []*counter.Limit {
	if count == nil {
		return nil
	}
	l := counter.NewWindow(name, limit.Window{Count: *count, Seconds: seconds})
	l.Shadow = c.settings.Shadow
	return []*counter.Limit{l}
}

// ceiling is what a whole site may use of a limit that each of its callers has.
func (c compiler) ceiling(count *int64) *int64 {
	if count == nil || c.settings.CallersPerSite == nil {
		return nil
	}
	return new(min(*count**c.settings.CallersPerSite, limit.MaxCount))
}

// bucket keeps the Since of an earlier bucket with the same numbers, so that other edits leave it be.
func (c compiler) bucket(name string, rps float64, burst int64, earlier []*counter.Limit) *counter.Limit {
	if rps == 0 {
		burst = 0 // a limit of 0 admits nothing
	}
	l := counter.NewBucket(name, limit.Bucket{Rate: limit.RateOf(rps), Burst: burst, Since: c.now})
	l.Shadow = c.settings.Shadow
	if i := slices.IndexFunc(earlier, func(e *counter.Limit) bool {
		return e.State == l.State && e.Bucket.Rate == l.Bucket.Rate && e.Bucket.Burst == burst
	}); i >= 0 {
		l.Bucket.Since = earlier[i].Bucket.Since
	}
	return l
}

func (c compiler) customer(customer *policy.Customer, tier *policy.Tier, earlier *customerPlan) *customerPlan {
	if earlier == nil {
		earlier = &customerPlan{}
	} else if earlier.customer == customer && earlier.tier == tier && earlier.settings == c.settings {
		return earlier
	}
	planned := &customerPlan{limits: c.customerLimits(customer, tier, earlier.limits), customer: customer, tier: tier, settings: c.settings}
	planned.key, planned.group = ownerOf(new(identity.Customer(customer.ID)))
	return planned
}

func (c compiler) customerLimits(customer *policy.Customer, tier *policy.Tier, earlier []*counter.Limit) []*counter.Limit {
	threshold := customer.SafetyValveRPS
	if threshold == nil {
		threshold = c.settings.SafetyValveRPS
	}
	// Both states draw on one bucket, so that a change of state refills nothing.
	var held *counter.Limit
	switch {
	case customer.State == policy.Evaluation && threshold == nil:
		return nil
	case tier != nil && tier.RPS != nil:
		held = c.bucket("tier", *tier.RPS, tier.EffectiveBurst(), earlier)
	case customer.State == policy.Enforcement:
		return nil
	default:
		held = c.bucket("tier", *threshold, int64(math.Ceil(*threshold)), earlier)
	}
	held.Pinned = true
	if customer.State == policy.Enforcement {
		return []*counter.Limit{held}
	}
	held.Name, held.WhileTripped = "safety_valve", true
	return []*counter.Limit{counter.NewValve(held.Name, limit.Valve{Threshold: limit.RateOf(*threshold)}), held}
}

func (c compiler) rule(rule *policy.Rule) rulePlan {
	planned := rulePlan{Rule: rule}
	if rule.Limit == nil || rule.Limit.Kind() != policy.LimitWindow {
		return planned
	}
	name, count, seconds := "rule:"+rule.ID, rule.Limit.Count, rule.Limit.Seconds
	planned.window = c.window(name, count, seconds)
	planned.customerWindow = c.window(name, count, seconds)
	planned.customerWindow[0].Pinned = true
	planned.ceiling = c.window(name+" site", c.ceiling(count), seconds)
	for _, l := range slices.Concat(planned.window, planned.customerWindow, planned.ceiling) {
		l.Name, l.Shadow = name, l.Shadow || rule.Shadow
	}
	return planned
}

// windowFor is the rule's own limit as one kind of caller meets it.
func (r *rulePlan) windowFor(kind identity.Kind) []*counter.Limit {
	if kind == identity.KindCustomer {
		return r.customerWindow
	}
	return r.window
}
