package engine

import (
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/limit"
)

// conclude fills in a decision from its charges. It reports whether a valve has tripped or a quota is nearly used up,
// which Engine.announce must then pass on.
func (p *compiledPolicy) conclude(r *counter.Request, d *Decision) (notable bool) {
	d.Allowed = r.Allowed && !d.Unidentified
	var shown, shadow *counter.Charge
	ceilingDenies, valveLifts := false, int64(limit.Never)
	for i := range r.Charges {
		c := &r.Charges[i]
		notable = notable || c.Tripped || c.Limit.Kind == counter.Quota && nearlyUsedUp(c)
		switch {
		case c.Limit.Kind == counter.Valve:
			if c.Wait > 0 && c.Limit.Valve.Holds(c.Limit.CostOf(r.Cost)) {
				valveLifts = max(c.Wait, limit.ValveDepth) // by then the valve has closed, and has room for the retry
			}
		case c.Dormant, c.Limit.CountOnly:
		case c.Limit.Shadow:
			if r.Allowed && !c.Fits && (shadow == nil || c.Wait >= shadow.Wait) {
				shadow = c
			}
		case !c.Fits:
			if c.Limit.WhileTripped {
				c.Wait = min(c.Wait, valveLifts)
			} else if c.Limit.Label == RuleLimit {
				c.Wait = min(c.Wait, p.ruleOf(c.Limit).timeLeft(r.Wall))
			}
			ceilingDenies = ceilingDenies || isCeiling(c)
			if shown == nil || c.Wait >= shown.Wait {
				shown = c
			}
		case r.Allowed && (shown == nil || c.Remaining < shown.Remaining):
			shown = c
		}
	}
	if shown != nil {
		d.LimitName, d.Label, d.Limit, d.Remaining = shown.Limit.Name, shown.Limit.Label, shown.Limit.Size(), shown.Remaining
		d.Reset, d.Hopeless = shown.WaitSeconds(), !shown.Fits && shown.Wait == limit.Never
		d.Blocked = d.Limit == 0 && d.Label == RuleLimit
	}
	if shadow != nil {
		d.ShadowLimit, d.ShadowLabel, d.ShadowOfSite = shadow.Limit.Name, shadow.Limit.Label, isCeiling(shadow)
	}
	if d.Blocked {
		p.concludeBlock(p.ruleOf(shown.Limit), d)
	} else if ceilingDenies && d.Site.Kind != identity.None {
		d.reportUnder(d.Site)
	}
	return notable
}

// concludeBlock reports a denial under the caller that the block names, which may be the address of a session, or
// a prefix around a subnet.
func (p *compiledPolicy) concludeBlock(rule *compiledRule, d *Decision) {
	if rule.Expires != nil {
		d.BlockedUntil = rule.Expires.Unix()
	}
	if !d.Identity.Anonymous() || rule.blocked.has(d.Identity) {
		return
	}
	if named, found := rule.blocked.around(d.Addr); found {
		named, _ = CallerOf(p.policy, named)
		d.reportUnder(named)
	}
}

// reportUnder moves a denial to an address or a prefix that holds its caller.
func (d *Decision) reportUnder(id identity.ID) {
	if d.Identity, d.Source = id, identity.IP; d.Site == id {
		d.Site = identity.ID{}
	}
}
