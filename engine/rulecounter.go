package engine

import (
	"slices"
	"strings"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

// pickRule picks the one count of a rule's limit that a query names, with the ceiling above it.
func (p *compiledPolicy) pickRule(q *CounterQuery, w *workspace) error {
	i := slices.IndexFunc(p.rules, func(r compiledRule) bool { return r.ID == q.Rule })
	if i < 0 {
		return &policy.NotFoundError{Kind: policy.KindRule, ID: q.Rule}
	}
	rule := &p.rules[i]
	if rule.Limit == nil {
		return policy.Invalid("rule", "rule %q has no limit", rule.ID)
	}
	w.choice = choice{caller: &identity.Caller{ID: q.Identity, Addr: q.Addr}}
	if err := p.readQueryValues(rule, q.Values, w); err != nil {
		return err
	}
	p.allowanceOf(&w.caller.ID, "", &w.allowance)
	if w.underCeiling = w.caller.ID.Anonymous() && w.caller.ID.Kind != identity.KindIPv4 && w.caller.Addr.IsValid(); w.underCeiling {
		w.site = siteOwner(w.caller.Addr)
	}
	switch {
	case rule.per.all:
		w.charges = new(everyone(rule.pinned)).charge(w.charges, rule.pinned)
	case rule.per.onlyCaller || len(w.values) == 0:
		w.chargeUnderCeiling(rule, rule.limitFor(w.caller.ID.Kind), w.owner, w.site, w.underCeiling)
	default:
		p.chargeValues(rule, w)
	}
	return nil
}

// readQueryValues puts the values in w.values and w.caller, as a request would have given them. With a caller and
// no values it leaves w.values empty, which stands for the caller's requests that lack a part.
func (p *compiledPolicy) readQueryValues(rule *compiledRule, given []string, w *workspace) error {
	w.values = w.values[:0]
	caller, parts := w.caller, rule.per.parts
	switch hasCaller := caller.ID.Kind != identity.None; {
	case len(given) == 0 && (hasCaller || rule.per.all):
		parts = nil
	case hasCaller && rule.per.byCaller && len(given) == len(parts)-1:
		at := slices.IndexFunc(parts, func(part policy.PerPart) bool { return part.Kind == policy.PerCaller })
		given = slices.Insert(slices.Clone(given), at, caller.ID.String())
	case rule.per.all:
		return policy.Invalid("value", "rule %q has one count for all callers, and takes no value", rule.ID)
	case len(given) != len(parts):
		return policy.Invalid("value", "rule %q counts by %s; give one value for each, in that order", rule.ID, perText(rule.Limit))
	}
	for i, part := range parts {
		value := given[i]
		var err error
		switch part.Kind {
		case policy.PerCaller:
			if caller.ID, err = identity.Parse(value); err != nil {
				return policy.Invalid("value", "%v", err)
			}
		case policy.PerIP:
			prefix, err := identity.ParsePrefix(strings.TrimPrefix(value, "ip:"))
			if err != nil {
				return policy.Invalid("value", "%v", err)
			}
			caller.Addr = prefix.Addr()
		case policy.PerParam:
			value = strings.ToLower(value)
		case policy.PerHeader:
			value = strings.TrimSpace(value)
		default:
		}
		w.values = append(w.values, value)
	}
	if caller.ID, _ = CallerOf(p.policy, caller.ID); !caller.Addr.IsValid() {
		caller.Addr = caller.ID.Prefix().Addr()
	}
	return nil
}

func perText(l *policy.Limit) string {
	if len(l.Per) == 0 {
		return "caller"
	}
	return strings.Join(l.Per, ", ")
}
