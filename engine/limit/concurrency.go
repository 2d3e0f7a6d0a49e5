package limit

import "slices"

// TicketMemory is how long a ticket can be settled after its check, if it is not renewed for longer.
const TicketMemory = 24 * 3600 * Second

// Concurrency admits a request while fewer than Max hold a slot.
type Concurrency struct {
	Max int64 // 0 to MaxCount
}

// Assess judges one more request. Nobody knows when a slot will be freed, so the wait is a second.
func (c Concurrency) Assess(held int64, spend bool) Outcome {
	outcome := Outcome{Fits: held < c.Max, Used: held}
	if spend && outcome.Fits {
		outcome.Used++
	}
	switch {
	case c.Max == 0:
		outcome.Wait = Never
	case outcome.Used > 0:
		outcome.Wait = Second
	}
	outcome.Remaining = max(c.Max-outcome.Used, 0)
	return outcome
}

// Slots has the instant at which each slot lapses, in order. Slots that lapse together are interchangeable.
type Slots []int64

// Held counts the slots that have not lapsed.
func (s Slots) Held(now int64) int64 {
	lapsed, _ := slices.BinarySearch(s, now+1)
	return int64(len(s) - lapsed)
}

// Take adds a slot, and drops those that have lapsed.
func (s *Slots) Take(now, lapses int64) {
	live := *s
	if held := int(live.Held(now)); held == 0 {
		live = live[:0]
	} else {
		live = live[len(live)-held:]
	}
	at, _ := slices.BinarySearch(live, lapses+1)
	*s = slices.Insert(live, at, lapses)
}

// Free drops one slot that lapses at that instant, and says whether there was one.
func (s *Slots) Free(lapses int64) bool {
	at, found := slices.BinarySearch(*s, lapses)
	const long = 1024 // a list this long loses its oldest slot without being moved
	switch {
	case !found:
	case at == 0 && len(*s) > long:
		*s = (*s)[1:]
	default:
		*s = slices.Delete(*s, at, at+1)
	}
	return found
}
