package engine

import (
	"maps"
	"math"
	"slices"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/limit"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/rules"
)

// compiler makes the limits of one policy, which comes into force at now.
type compiler struct {
	settings *policy.Settings
	now      int64
	// slowest is the lowest rate that a bucket has been slowed to, or 0.
	slowest float64
}

func (c *compiler) compile(p *policy.Policy, verifier identity.Verifier, previous *compiledPolicy) *compiledPolicy {
	s := c.settings
	next := &compiledPolicy{
		policy:         p,
		chain:          identity.Chain{Directory: p, Verifier: verifier},
		ticketLifetime: int64(s.TicketSeconds) * limit.Second,
		anonymous:      c.hourly(AnonymousHourly, s.AnonymousHourly),
		publisher:      c.hourly(PublisherHourly, s.PublisherHourly),
		publisherTiers: map[string][]*counter.Limit{},
		customers:      make(map[string]*compiledCustomer, len(previous.customers)),
		rules:          make([]compiledRule, len(p.Rules())),
		rulesByState:   map[uint64]*compiledRule{},
		index:          rules.NewIndex(p.Rules()),
	}
	if s.AnonymousHourly != nil && s.CallersPerSite != nil {
		next.site = c.hourly(SiteHourly, c.forSite(policy.Window(*s.AnonymousHourly, hour)).Count)
	}
	if s.PublisherRPS != nil {
		bucket := c.limit(PublisherRPS, "publisher_rps", &policy.Limit{RPS: s.PublisherRPS, Burst: s.PublisherBurst})
		next.publisher = append(next.publisher, c.follow(bucket, previous.publisher...))
	}
	for tier := range p.Tiers() {
		limits := c.tierLimits(tier, previous.publisherTiers[tier.ID])
		for _, l := range limits {
			l.Pinned = l.Kind == counter.Quota
		}
		next.publisherTiers[tier.ID] = limits
	}
	for customer := range p.Customers() {
		tier, _ := p.Tier(customer.Tier)
		next.customers[customer.ID] = c.customer(customerInputs{customer, tier, s}, previous.customers[customer.ID])
	}
	for i, rule := range p.Rules() {
		next.rules[i] = c.rule(rule, previous)
		for _, l := range [...]*counter.Limit{next.rules[i].evictable, next.rules[i].ceiling} {
			if l != nil {
				next.rulesByState[l.State] = &next.rules[i]
			}
		}
	}
	return next
}

const hour = 3600

func (c *compiler) hourly(label counter.Label, count *int64) []*counter.Limit {
	if count == nil {
		return nil
	}
	return []*counter.Limit{c.limit(label, LabelName(label), policy.Window(*count, hour))}
}

// tierLimits is a tier's bucket, then its other limits by name. Their state goes by those names, not by the tier.
func (c *compiler) tierLimits(tier *policy.Tier, earlier []*counter.Limit) (limits []*counter.Limit) {
	if bucket := tier.Bucket(); bucket != nil {
		limits = append(limits, c.follow(c.limit(TierLimit, "tier", bucket), earlier...))
	}
	for _, name := range slices.Sorted(maps.Keys(tier.Limits)) {
		limits = append(limits, c.follow(c.limit(TierLimit, "tier:"+name, tier.Limits[name]), earlier...))
	}
	return limits
}

func (c *compiler) customer(from customerInputs, earlier *compiledCustomer) *compiledCustomer {
	if earlier == nil {
		earlier = &compiledCustomer{}
	} else if earlier.from == from {
		return earlier
	}
	var limits []*counter.Limit
	if from.tier != nil {
		limits = c.tierLimits(from.tier, earlier.limits)
	}
	if from.customer.State == policy.Evaluation {
		limits = c.evaluation(from, limits, earlier.limits)
	}
	for _, l := range limits {
		l.Pinned = true
	}
	owner := ownerOf(new(identity.Customer(from.customer.ID)))
	return &compiledCustomer{allowance{owner: owner, tier: from.customer.Tier, limits: limits}, from}
}

// evaluation is what remains of a tier's limits for a customer that is only measured: its quotas count, and its
// bucket applies while the valve is tripped. Both states use the same state, so a change of state refills nothing.
func (c *compiler) evaluation(from customerInputs, enforced, earlier []*counter.Limit) (limits []*counter.Limit) {
	threshold := from.customer.SafetyValveRPS
	if threshold == nil {
		threshold = c.settings.SafetyValveRPS
	}
	if threshold != nil {
		var held *counter.Limit
		if from.tier != nil && from.tier.RPS != nil {
			held = enforced[0]
		} else {
			held = c.follow(c.limit(TierLimit, "tier", &policy.Limit{RPS: threshold, Burst: new(int64(math.Ceil(*threshold)))}), earlier...)
		}
		held.Name, held.Label, held.WhileTripped = LabelName(SafetyValve), SafetyValve, true
		limits = append(limits, counter.NewValve(held.Name, limit.Valve{Threshold: limit.RateOf(*threshold)}), held)
	}
	for _, l := range enforced {
		if l.Kind == counter.Quota {
			l.CountOnly, l.Shadow = true, false
			limits = append(limits, l)
		}
	}
	return limits
}

func (c *compiler) rule(rule *policy.Rule, previous *compiledPolicy) compiledRule {
	if rule.Limit == nil {
		return compiledRule{Rule: rule}
	}
	name := RulePrefix + rule.ID
	compile := func(state string, from *policy.Limit) *counter.Limit {
		l := c.limit(RuleLimit, state, from)
		l.Name, l.Shadow = name, l.Shadow || rule.Shadow
		if earlier := previous.ruleOf(l); earlier != nil {
			c.follow(l, earlier.evictable, earlier.ceiling)
		}
		return l
	}
	compiled := compiledRule{Rule: rule, evictable: compile(name, rule.Limit), per: newPer(rule.Limit.PerParts())}
	compiled.pinned = new(*compiled.evictable)
	compiled.pinned.Pinned = true
	if rule.Limit.Blocks() {
		compiled.blocked = newBlockedCallers(rule.Identities)
	} else if c.settings.CallersPerSite != nil {
		compiled.ceiling = compile(name+" site", c.forSite(rule.Limit))
	}
	return compiled
}
