package engine

import (
	"strings"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/rules"
)

// choice is the work of finding what one request is charged to.
type choice struct {
	caller *identity.Caller
	allowance
	// site owns the ceilings that the caller is under, if underCeiling.
	site         owner
	underCeiling bool
	// A preflight is charged to ceilings alone, so it neither halves an allowance nor gets round one. Where there
	// is no ceiling it is charged as any request is.
	preflight  bool
	canSettle  bool
	takesSlots bool
}

// choose starts the decision about w.caller, and adds what the request is to be charged to the workspace.
func (p *compiledPolicy) choose(now time.Time, r *Request, d *Decision, w *workspace) {
	caller := w.caller
	*d = Decision{} // then field by field: a literal would be built aside and copied, which shows in a batch
	d.Identity, d.Source, d.Addr, d.Origin = caller.ID, caller.Source, caller.Addr, caller.Origin
	d.Cost, d.Peek, d.Unidentified = max(r.Cost, 1), r.Peek, caller.ID.Kind == identity.None
	d.UntrustedForward = r.ForwardedFor != "" && r.Peer.IsValid() && !p.policy.Trusts(r.Peer)
	w.requests = append(w.requests, counter.Request{})
	if d.Unidentified {
		return
	}

	if caller.Origin.Kind == identity.OriginToken && caller.ID.Kind == identity.KindPublisher {
		w.owner, w.tier, w.limits = w.tokenHolders.ownerOf(&caller.ID), caller.Tier, p.usualLimits(&caller.ID, caller.Tier)
	} else {
		p.allowanceOf(&caller.ID, caller.Tier, &w.allowance)
	}
	w.canSettle, w.takesSlots = r.canSettle(), false
	w.preflight = len(r.Method) == len("OPTIONS") && strings.EqualFold(r.Method, "OPTIONS") && caller.ID.Anonymous() && !r.NotPreflight
	w.underCeiling = (w.preflight || caller.ID.Kind == identity.KindIPv6 || caller.ID.Kind == identity.KindSession) && caller.Addr.IsValid()
	if w.underCeiling {
		site := identity.SiteOf(caller.Addr)
		if w.site = ownerOf(&site).asCeiling(); site != caller.ID {
			d.Site = site
		}
	}

	var limiting []int
	if len(p.rules) > 0 {
		limiting = p.match(now, r, d, w)
	}
	first := len(w.charges)
	if !d.Exempt {
		p.chargeUsual(w)
	}
	for _, i := range limiting {
		p.chargeRule(i, r, w)
	}

	request := &w.requests[len(w.requests)-1]
	request.Charges, request.Cost, request.Wall, request.Group, request.Peek = w.charges[first:], d.Cost, w.wall, w.owner.group, r.Peek
	if w.canSettle && !r.Peek {
		w.prepareTicket(p, r, request)
	}
}

// match applies the rules' cost and exemption to a decision, and gives those that have a limit.
func (p *compiledPolicy) match(now time.Time, r *Request, d *Decision, w *workspace) (limiting []int) {
	result := w.matcher.Match(p.index, now, &rules.Request{
		Method: r.Method, Host: r.Host, Path: r.Path, Headers: r.Headers, Caller: w.caller.ID, Addr: w.caller.Addr, Tier: w.tier,
	})
	if d.Exempt = result.Exempt; r.Cost == 0 && result.Cost > 0 {
		d.Cost = result.Cost
	}
	return result.Rules
}

func (p *compiledPolicy) chargeUsual(w *workspace) {
	if !w.preflight || len(p.site) == 0 {
		for _, l := range w.limits {
			if w.meets(l) {
				w.charges = w.owner.charge(w.charges, l)
			}
		}
	}
	if w.underCeiling {
		w.charges = w.site.chargeAll(w.charges, p.site)
	}
}

// meets says whether a limit applies to the request: a concurrency limit does only where its slot can be freed.
func (c *choice) meets(l *counter.Limit) bool {
	if l.Kind != counter.Concurrency {
		return true
	}
	c.takesSlots = c.canSettle
	return c.canSettle
}

func (p *compiledPolicy) chargeRule(index int, r *Request, w *workspace) {
	rule := &p.rules[index]
	switch {
	case !w.meets(rule.evictable):
	case rule.per.all:
		w.charges = new(everyone(rule.pinned)).charge(w.charges, rule.pinned)
	case rule.per.onlyCaller || !p.readValues(index, r, w):
		w.chargeUnderCeiling(rule, rule.limitFor(w.caller.ID.Kind), w.owner, w.site, w.underCeiling)
	default:
		p.chargeValues(rule, w)
		// Servers differ on which value of a repeated header they take, so the last one is counted too.
		if rule.per.readLastHeaders(r.Headers, w.values) {
			p.chargeValues(rule, w)
		}
	}
}

// chargeUnderCeiling charges a rule's limit to one owner and, if the request is under it, its ceiling to another.
func (w *workspace) chargeUnderCeiling(rule *compiledRule, l *counter.Limit, own, site owner, under bool) {
	under = under && rule.ceiling != nil
	if !under || !w.preflight {
		if w.charges = own.charge(w.charges, l); own.key.Keyed() {
			w.charges[len(w.charges)-1].Fallback = w.owner.key
		}
	}
	if under {
		if w.charges = site.charge(w.charges, rule.ceiling); site.key.Keyed() {
			w.charges[len(w.charges)-1].Fallback = siteOwner(w.caller.Addr).key
		}
	}
}
