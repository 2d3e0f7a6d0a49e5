package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
)

// ValveTripped says whether a customer's safety valve is tripped.
func (e *Engine) ValveTripped(now time.Time, customer string) bool {
	return len(e.tripped(now, e.compiled.Load(), []string{customer})) > 0
}

// TrippedValves lists the customers whose safety valves are tripped, in order.
func (e *Engine) TrippedValves(now time.Time) []string {
	p := e.compiled.Load()
	tripped := e.tripped(now, p, slices.AppendSeq(make([]string, 0, len(p.customers)), maps.Keys(p.customers)))
	slices.Sort(tripped)
	return tripped
}

func (e *Engine) tripped(now time.Time, p *compiledPolicy, customers []string) (tripped []string) {
	w := e.begin(now)
	defer e.workspaces.Put(w)
	for some := range slices.Chunk(customers, 100) {
		w.requests, w.charges = w.requests[:0], w.charges[:0]
		for _, id := range some {
			peek := counter.Request{Cost: 1, Wall: w.wall, Peek: true}
			if c := p.customers[id]; c != nil && len(c.limits) > 0 && c.limits[0].Kind == counter.Valve {
				w.charges = c.owner.charge(w.charges, c.limits[0])
				peek.Charges, peek.Group = w.charges[len(w.charges)-1:], c.owner.group
			}
			w.requests = append(w.requests, peek)
		}
		e.counters.Charge(w.micros, w.requests)
		for i, r := range w.requests {
			if len(r.Charges) > 0 && r.Charges[0].Wait > 0 {
				tripped = append(tripped, some[i])
			}
		}
	}
	return tripped
}

// WatchValves reports each valve as it trips, and within a second of its closing, until ctx ends.
func (e *Engine) WatchValves(ctx context.Context, now func() time.Time, report func(customer string, tripped bool)) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var before []string
	for {
		after := e.TrippedValves(now())
		reportMissing := func(customers, from []string, tripped bool) {
			for _, customer := range customers {
				if _, found := slices.BinarySearch(from, customer); !found {
					report(customer, tripped)
				}
			}
		}
		reportMissing(before, after, false)
		reportMissing(after, before, true)
		before = after
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-e.trips:
		}
	}
}

func (e *Engine) noteTrip() {
	select {
	case e.trips <- struct{}{}:
	default:
	}
}
