package engine

import (
	"maps"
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
		customers:      c.customers(p, previous.customers),
		rules:          make([]compiledRule, len(p.Rules())),
		rulesByState:   map[uint64]*compiledRule{},
		index:          rules.NewIndex(p.Rules()),
	}
	if s.AnonymousHourly != nil && s.CallersPerSite != nil {
		next.site = c.hourly(SiteHourly, c.forSite(policy.Window(*s.AnonymousHourly, hour)).Count)
	}
	if s.PublisherRPS != nil {
		bucket := c.limit(PublisherRPS, "publisher_rps", &policy.Limit{RPS: s.PublisherRPS, Burst: s.PublisherBurst})
		next.publisher = append(next.publisher, c.inherit(bucket, previous.publisher...))
	}
	for tier := range p.Tiers() {
		limits := c.tierLimits(tier, previous.publisherTiers[tier.ID])
		for _, l := range limits {
			l.Pinned = l.Kind == counter.Quota
		}
		next.publisherTiers[tier.ID] = limits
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
		limits = append(limits, c.inherit(c.limit(TierLimit, "tier", bucket), earlier...))
	}
	for _, name := range slices.Sorted(maps.Keys(tier.Limits)) {
		limits = append(limits, c.inherit(c.limit(TierLimit, "tier:"+name, tier.Limits[name]), earlier...))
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
			c.inherit(l, earlier.evictable, earlier.ceiling)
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
