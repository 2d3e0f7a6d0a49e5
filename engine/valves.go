package engine

import (
	"context"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
)

// ValveTripped says whether a customer's safety valve is tripped.
func (e *Engine) ValveTripped(now time.Time, customer string) bool {
	return len(e.tripped(now, []string{customer})) > 0
}

// TrippedValves lists the customers whose safety valves are tripped, in order.
func (e *Engine) TrippedValves(now time.Time) []string {
	tripped := e.tripped(now, e.compiled.Load().customerIDs())
	slices.Sort(tripped)
	return tripped
}

func (e *Engine) tripped(now time.Time, customers []string) (tripped []string) {
	e.peekCustomers(now, customers, counter.Valve, func(customer string, valve []counter.Charge) {
		if valve[0].Wait > 0 {
			tripped = append(tripped, customer)
		}
	})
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
