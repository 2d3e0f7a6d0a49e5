package billing

import (
	"cmp"
	"slices"

	"github.com/limiterd/limiterd/engine/usage"
)

// billingState says how far one customer's periods have been closed. A day of 0 means none.
type billingState struct {
	First     usage.Day     `json:"first,omitempty"`      // the day of its first sample
	Next      usage.Day     `json:"next,omitempty"`       // the first day that has not been closed
	Stale     []usage.Day   `json:"stale,omitempty"`      // closed days that have changed since
	Settled   []usage.Day   `json:"settled,omitempty"`    // closed days that a settle has changed since
	Deleted   usage.Day     `json:"deleted,omitempty"`    // the day of its deletion
	Sealed    []usage.Month `json:"sealed,omitempty"`     // months whose samples retention has deleted
	AboveTier usage.Month   `json:"above_tier,omitempty"` // the month of its latest event customer.above_tier
	History   []tierChange  `json:"terms,omitempty"`      // oldest first; the first is on the day of its creation

	customer string
	stored   []byte
}

// tierChange is a customer's tier and state at the end of a day on which they changed.
type tierChange struct {
	Day usage.Day `json:"day"`
	TierAndState
}

// markChanged notes that a day's samples have changed.
func (s *billingState) markChanged(day usage.Day) {
	if s.First == 0 {
		s.Next = max(s.Next, day)
		s.First = s.Next
	}
	for s.First > day { // the idle days up to the old first day are now part of its history too
		s.First--
		s.Stale = append(s.Stale, s.First)
	}
	if day < s.Next {
		s.Stale = append(s.Stale, day)
	}
}

// moveFirst moves the first sample to a later day, or to 0 if there is none left.
func (s *billingState) moveFirst(first usage.Day) {
	for day := s.First; day < min(cmp.Or(first, usage.EndOfTime), s.Next); day++ {
		s.Stale = append(s.Stale, day)
	}
	s.First, s.Next = first, max(s.Next, first)
}

// reopen undoes the closing of days that have not ended yet, which a clock that was far ahead has closed. They are
// closed again as they end. It deletes nothing, since it may be the present clock that is wrong.
func (s *billingState) reopen(open usage.Day) {
	if s.Next > open+1 {
		s.Next = max(open, s.First)
		s.Stale = slices.DeleteFunc(s.Stale, func(day usage.Day) bool { return day >= s.Next })
	}
}

// takeDue returns, in order, the days before open that need closing, and counts them as closed.
func (s *billingState) takeDue(open usage.Day) []usage.Day {
	if s.Deleted != 0 {
		open = min(open, (s.Deleted.Month() + 1).FirstDay())
	}
	if s.First == 0 {
		s.Next = max(s.Next, open)
	}
	due := s.Stale
	for s.Stale = nil; s.Next < open; s.Next++ {
		due = append(due, s.Next)
	}
	slices.Sort(due)
	return slices.Compact(due)
}

// rankedSlots returns the slots that count in a period: from the day of the first sample to the day of deletion.
func (s *billingState) rankedSlots(period usage.Period) (from, end usage.Slot) {
	from, end = SlotsOf(period, cmp.Or(s.First, usage.EndOfTime/usage.SlotsPerDay))
	if s.Deleted != 0 {
		end = min(end, (s.Deleted + 1).FirstSlot())
	}
	return from, end
}

// activeOn reports whether a day is between the first sample and the customer's deletion.
func (s *billingState) activeOn(day usage.Day) bool {
	return s.sampledBefore(day+1) && !s.deletedBefore(day)
}

func (s *billingState) sampledBefore(day usage.Day) bool { return s.First != 0 && s.First < day }

func (s *billingState) createdBefore(day usage.Day) bool {
	return s.created() != 0 && s.created() < day
}

func (s *billingState) deletedBefore(day usage.Day) bool { return s.Deleted != 0 && s.Deleted < day }

func (s *billingState) sealed(month usage.Month) bool { return slices.Contains(s.Sealed, month) }

func (s *billingState) created() usage.Day {
	if len(s.History) == 0 {
		return 0
	}
	return s.History[0].Day
}

func (s *billingState) setTier(day usage.Day, to TierAndState) {
	switch last := len(s.History) - 1; {
	case last >= 0 && s.History[last].TierAndState == to:
	case last >= 0 && s.History[last].Day >= day:
		s.History[last].TierAndState = to
	default:
		s.History = append(s.History, tierChange{day, to})
	}
}

// tierBefore returns the tier and state just before a day began. History from before the customer was created has
// those of its first day.
func (s *billingState) tierBefore(day usage.Day) (found TierAndState) {
	for i, change := range s.History {
		if i == 0 || change.Day < day {
			found = change.TierAndState
		}
	}
	return found
}
