package billing

import (
	"github.com/limiterd/limiterd/engine/event"
	"github.com/limiterd/limiterd/engine/usage"
)

// RevisedData is the data of the event p95.revised. That of month.closed and customer.above_tier is a Figure.
type RevisedData struct {
	Figure
	Previous Figure `json:"previous"`
	Cause    Cause  `json:"cause"`
	Reason   string `json:"reason"`
}

func (c *closing) addEvent(what event.Type, customer string, data any, imported bool) error {
	e, err := event.New(what, c.now, customer, data)
	if err != nil {
		return err
	}
	e.Imported = imported
	return c.AppendEvents(e)
}

// reportRevision adds the event and the log line of a revision that is being stored. was is nil for a first one.
func (c *closing) reportRevision(customer string, was, next *Revision, imported bool) error {
	if was == nil {
		if _, isMonth := next.Period.(usage.Month); !isMonth {
			return nil
		}
		return c.addEvent(event.MonthClosed, customer, next.Figure(), imported)
	}
	c.AfterCommit(func() {
		c.ledger.db.Log.Info().Str("event", "p95_revised").Str("customer", customer).Stringer("period", next.Period).
			Int64("revision", next.Revision).
			Int64("old_p95_requests", was.P95Requests).Int64("p95_requests", next.P95Requests).
			Float64("old_p95_rps", was.P95RPS()).Float64("p95_rps", next.P95RPS()).
			Float64("old_p95_offered_rps", was.P95OfferedRPS()).Float64("p95_offered_rps", next.P95OfferedRPS()).
			Int64("old_requests", was.Requests).Int64("requests", next.Requests).
			Int64("old_denied", was.Denied).Int64("denied", next.Denied).
			Int64("old_slots", was.Slots).Int64("slots", next.Slots).
			Int64("old_slots_down", was.SlotsDown).Int64("slots_down", next.SlotsDown).
			Str("cause", string(next.Cause)).Msg("a finished figure has changed")
	})
	return c.addEvent(event.P95Revised, customer, RevisedData{next.Figure(), was.Figure(), next.Cause, next.Reason}, imported)
}

// checkAboveTier ranks a customer's month up to the day that was just closed. The first time in a month that this
// is above the tier, it adds an event.
func (c *closing) checkAboveTier(s *billingState) error {
	month := (s.Next - 1).Month()
	if s.AboveTier == month || s.tierBefore(s.Next).Tier == "" {
		return nil
	}
	summary, err := c.rank(s, month, s.Next)
	if err != nil || !summary.AboveTier {
		return err
	}
	s.AboveTier = month
	return c.addEvent(event.AboveTier, s.customer, summary.Figure(), false)
}
