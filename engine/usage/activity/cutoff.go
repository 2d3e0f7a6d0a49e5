package activity

import (
	"maps"
	"slices"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
)

// histogram says how many identities made each number of requests. It leaves out customers, which are always kept.
type histogram map[int64]int

func (h histogram) add(counts []usage.Count) {
	// In a flood most counts are equal, so a run of equal ones takes one look-up.
	run := 0
	for i := range counts {
		if counts[i].Other() || isCustomer(&counts[i]) {
			continue
		}
		if run++; i+1 == len(counts) || isCustomer(&counts[i+1]) || counts[i+1].Requests != counts[i].Requests {
			h[counts[i].Requests] += run
			run = 0
		}
	}
}

// cutoff keeps the counts above some number of requests, and some of those that equal it. The zero one keeps all.
type cutoff struct {
	requests int64
	ties     int
}

// cutoff finds the one that keeps the busiest so many.
func (h histogram) cutoff(keep int) *cutoff {
	for _, requests := range slices.Backward(slices.Sorted(maps.Keys(h))) {
		if h[requests] > keep {
			return &cutoff{requests, keep}
		}
		keep -= h[requests]
	}
	return &cutoff{}
}

// apply moves the counts that are not kept to "other", in place. It uses up ties.
func (c *cutoff) apply(counts []usage.Count) []usage.Count {
	other, kept := usage.Count{Source: identity.IP}, counts[:0]
	for i := range counts {
		switch count := &counts[i]; {
		case isCustomer(count):
			kept = append(kept, *count)
		case count.Other() || count.Requests < c.requests || count.Requests == c.requests && c.ties == 0:
			other.Requests += count.Requests
			other.Denied += count.Denied
		default:
			if count.Requests == c.requests {
				c.ties--
			}
			kept = append(kept, *count)
		}
	}
	if other.Requests == 0 {
		return kept
	}
	return slices.Insert(kept, 0, other)
}

func isCustomer(c *usage.Count) bool { return c.Identity.Kind == identity.KindCustomer }
