package engine

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

// Explanation is a decision with its workings.
type Explanation struct {
	Decision Decision
	// Caller is who is charged. A denial may be reported under its site instead, or under what a block names.
	Caller identity.ID
	// Client is the address that the request is taken to come from, if it has one.
	Client netip.Addr
	Tier   string
	// Steps runs through the identity chain, up to the source that matched.
	Steps []Step
	// Rules has the ids of the rules that apply, in order.
	Rules  []string
	Limits []LimitStatus
	// Blocks are the rules among them that admit nothing, the one that lasts longest first.
	Blocks []*policy.Rule
	// UsedUp names the limits that the caller has used up, and that this request does not meet.
	UsedUp []string
	// Notes are sentences about limits that do not work as their numbers suggest.
	Notes []string
}

// Explain decides a request as Check would, but charges and records nothing.
func (e *Engine) Explain(now time.Time, r Request) Explanation {
	p := e.compiled.Load()
	var caller identity.Caller
	p.chain.Identify(now, &r.Evidence, &caller)
	x := e.explain(now, p, &r, caller)
	x.Steps = describeChain(&r, &caller)
	return x
}

// ExplainAs is Explain for a caller that is known by its identity. Of the request's evidence it reads only the tier,
// and the peer if the identity is no address. An address in a customer's range is that customer.
func (e *Engine) ExplainAs(now time.Time, id identity.ID, r Request) Explanation {
	p := e.compiled.Load()
	caller := identity.Caller{ID: id, Addr: r.Peer, Source: identity.AccessToken}
	switch id.Kind {
	case identity.KindIPv4, identity.KindIPv6:
		r.Evidence = identity.Evidence{Peer: id.Prefix().Addr()}
		if _, isSite := CallerOf(p.policy, id); !isSite {
			return e.Explain(now, r)
		}
		caller.Addr, caller.Source = r.Peer, identity.IP
	case identity.KindSession:
		caller.Source = identity.Session
	case identity.KindPublisher:
		if caller.Tier = r.Tier; !p.policy.HasTier(r.Tier) {
			caller.Tier = e.TierOf(now, id)
		}
	default:
	}
	r.ForwardedFor = ""
	x := e.explain(now, p, &r, caller)
	x.Steps = []Step{{Source: caller.Source, Matched: true, Detail: fmt.Sprintf("The question names %s.", id)}}
	return x
}

func (e *Engine) explain(now time.Time, p *compiledPolicy, r *Request, caller identity.Caller) Explanation {
	w := e.begin(now)
	defer e.workspaces.Put(w)
	x := Explanation{Caller: caller.ID, Client: caller.Addr}
	w.caller, r.Peek = &caller, true
	p.choose(now, r, &x.Decision, w)
	e.counters.Charge(w.micros, w.requests)
	p.conclude(&w.requests[0], &x.Decision)
	x.Limits = statuses(w.requests[0].Charges, always)
	if x.Decision.Unidentified {
		return x
	}

	x.Tier = w.tier
	if len(p.rules) > 0 {
		p.explainRules(&x, r, w)
	}
	x.Notes = append(x.Notes, limitNotes(x.Limits)...)

	w.charges = w.charges[:0]
	p.pickCaller(&CounterQuery{Identity: caller.ID, Addr: caller.Addr}, []string{caller.Tier}, w)
	for _, l := range statuses(e.peek(w), func(c *counter.Charge) bool { return c.Denies() && c.Used > 0 }) {
		met := slices.ContainsFunc(x.Limits, func(m LimitStatus) bool { return m.LimitName == l.LimitName })
		if !met && !slices.Contains(x.UsedUp, l.LimitName) {
			x.UsedUp = append(x.UsedUp, l.LimitName)
		}
	}
	return x
}

// explainRules describes the rules of the workspace's last match.
func (p *compiledPolicy) explainRules(x *Explanation, r *Request, w *workspace) {
	for _, i := range w.matcher.All() {
		rule := &p.rules[i]
		x.Rules = append(x.Rules, rule.ID)
		switch {
		case rule.Limit == nil || !w.meets(rule.evictable):
		case rule.Limit.Blocks():
			if !rule.evictable.Shadow {
				x.Blocks = append(x.Blocks, rule.Rule)
			}
		case !rule.per.all && !p.readValues(i, r, w):
			x.Notes = append(x.Notes, fmt.Sprintf("%s counts by %s. The request lacks a part of that, so it is counted by caller.",
				rule.evictable.Name, perText(rule.Limit)))
		}
	}
	slices.SortStableFunc(x.Blocks, func(a, b *policy.Rule) int { return endOf(b).Compare(endOf(a)) })
}

func endOf(rule *policy.Rule) time.Time {
	if rule.Expires == nil {
		return time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return *rule.Expires
}

func limitNotes(limits []LimitStatus) (notes []string) {
	for _, l := range limits {
		switch {
		case l.OfSite:
		case l.Kind == counter.Concurrency.String():
			notes = append(notes, l.LimitName+" limits concurrency, so it does not apply in forward-auth, Envoy, SPOE or replay, which never learn that a request has ended.")
		case !l.Enforced && !l.Shadow:
			notes = append(notes, l.LimitName+" is counted, but denies nothing while the customer is in EVALUATION.")
		}
	}
	return notes
}
