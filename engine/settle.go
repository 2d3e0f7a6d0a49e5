package engine

import (
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
)

// KeepCost settles a request at the cost that it was checked with.
const KeepCost = -1

// Settlement is a change to the cost of a request that was allowed, and recorded with FirstCost. That may have been
// at another node, or before a restart. Its strings share memory with a buffer: clone them to keep them.
type Settlement struct {
	CheckedAt       time.Time
	Identity, Site  identity.ID
	Source          identity.Source
	Origin          identity.Origin
	Exempt          bool
	FirstCost, Cost int64
}

// SettleRecorder is a Recorder that is also told of each change of cost, once, at the node that settles it.
type SettleRecorder interface {
	RecordSettle(now time.Time, s Settlement)
}

// Settle ends a request: it frees its concurrency slots, and makes cost, from 0 to MaxCost or KeepCost, what it used.
// It says false for a ticket that is settled already, or forgotten. An error other than ErrBadTicket means that the
// ticket could not be looked up just now.
func (e *Engine) Settle(now time.Time, ticket string, cost int64) (settled bool, err error) {
	w := e.begin(now)
	defer e.workspaces.Put(w)
	receipt, err := w.verify(ticket)
	if err != nil {
		return false, err
	}
	return e.settle(now, receipt, cost, false, w)
}

// SettleOnce is Settle for the ticket of a request with SettleOnce. It must never be given text from outside the
// process, since such a ticket may be unsigned. It must be called again only after an error, since it sets the cost
// even if the ticket is forgotten.
func (e *Engine) SettleOnce(now time.Time, ticket string, cost int64) (err error) {
	w := e.begin(now)
	defer e.workspaces.Put(w)
	receipt := asBytes(ticket)
	if ticket == "" || ticket[0] != receiptVersion {
		if receipt, err = w.verify(ticket); err != nil {
			return err
		}
	}
	_, err = e.settle(now, receipt, cost, true, w)
	return err
}

// Renew keeps a request's slots for another ticket_seconds from now. It says false if the ticket has lapsed or is
// settled. Its errors are those of Settle.
func (e *Engine) Renew(now time.Time, ticket string) (renewed bool, err error) {
	p, w := e.compiled.Load(), e.begin(now)
	defer e.workspaces.Put(w)
	receipt, err := w.verify(ticket)
	if err == nil {
		_, err = p.readReceipt(receipt, w)
	}
	if err != nil {
		return false, err
	}
	s := &w.settlement
	s.Renew, s.Ticket.Lifetime = true, p.ticketLifetime
	err = e.counters.Settle(w.micros, s)
	return s.Done, err
}

func (e *Engine) settle(now time.Time, encoded []byte, cost int64, evenIfForgotten bool, w *workspace) (settled bool, err error) {
	r, err := e.compiled.Load().readReceipt(encoded, w)
	if err != nil {
		return false, err
	}
	s := &w.settlement
	if cost != KeepCost {
		s.Change = cost - r.cost
	}
	if err = e.counters.Settle(w.micros, s); err == nil && !s.Done && evenIfForgotten && s.Change != 0 {
		s.Ticket = counter.Ticket{}
		err = e.counters.Settle(w.micros, s)
	}
	if err != nil || !s.Done || s.Change == 0 {
		return s.Done && err == nil, err
	}
	for i := range s.Charges {
		e.alerts.note(now, r.wall, &r.identity, &s.Charges[i])
	}
	for _, recorder := range e.recorders {
		if recorder, ok := recorder.(SettleRecorder); ok {
			recorder.RecordSettle(now, Settlement{
				CheckedAt: time.UnixMicro(r.wall).UTC(), Identity: r.identity, Site: r.site, Source: r.source, Origin: r.origin,
				Exempt: r.exempt, FirstCost: r.cost, Cost: cost,
			})
		}
	}
	return true, nil
}

// readReceipt sets up w.settlement, with no change of cost. A limit that the policy no longer has is left out, but
// a slot is freed in any case.
func (p *compiledPolicy) readReceipt(encoded []byte, w *workspace) (receipt, error) {
	in := receiptReader{rest: encoded}
	r := in.receipt()
	usual := p.usualLimits(&r.identity, r.tier)
	w.slotLimits = w.slotLimits[:0]
	for c := (receiptCharge{}); in.charge(&c); {
		l := p.limitOf(&c, usual)
		if l == nil && c.kind == counter.Concurrency {
			w.slotLimits = append(w.slotLimits, counter.Limit{Kind: c.kind, State: c.state, Pinned: c.pinned, PerRequest: true})
			l = &w.slotLimits[len(w.slotLimits)-1]
		}
		if l != nil && (!l.PerRequest || l.Kind == counter.Concurrency) {
			w.charges = c.owner.charge(w.charges, l)
			w.charges[len(w.charges)-1].At = c.at
		}
	}
	if in.malformed {
		return r, ErrBadTicket
	}
	s := &w.settlement
	s.Ticket, s.Group, s.Charges, s.Wall, s.WallNow = counter.Ticket{ID: r.id}, r.group, w.charges, r.wall, w.wall
	s.Change, s.Renew, s.Done = 0, false, false
	return r, nil
}

// limitOf finds the limit that now works on a charge's state, or nil.
func (p *compiledPolicy) limitOf(c *receiptCharge, usual []*counter.Limit) *counter.Limit {
	matches := func(l *counter.Limit) bool { return l != nil && l.State == c.state && l.Pinned == c.pinned }
	candidates := [...][]*counter.Limit{usual, p.site, nil}
	if rule := p.rulesByState[c.state]; rule != nil {
		candidates[2] = []*counter.Limit{rule.evictable, rule.pinned, rule.ceiling}
	}
	for _, limits := range candidates {
		if i := slices.IndexFunc(limits, matches); i >= 0 {
			return limits[i]
		}
	}
	return nil
}
