package billing

import "github.com/limiterd/limiterd/engine/usage"

// PeriodSummary is one customer's p95 for a day or a month.
type PeriodSummary struct {
	Period       usage.Period
	P95Requests  int64 // of what was served in a slot
	P95Offered   int64 // of what was offered in a slot
	Requests     int64
	Denied       int64
	Slots        int64 // how many were ranked
	SlotsDown    int64 // in how many of them no node ran at all
	Partial      bool  // the customer's history begins or ends inside the period
	TierAndState       // at the period's end
	Pricing
	Final    bool
	Revision int64 // 0 until it is final, then 1, and 1 more for each change
}

// TierAndState is what a customer is held to.
type TierAndState struct {
	Tier  string `json:"tier,omitempty"`
	State string `json:"state"`
}

// P95RPS is the rate that a customer pays for.
func (s PeriodSummary) P95RPS() float64 { return float64(s.P95Requests) / usage.SlotSeconds }

// P95OfferedRPS is the rate that a customer needs.
func (s PeriodSummary) P95OfferedRPS() float64 { return float64(s.P95Offered) / usage.SlotSeconds }

// Summarize ranks the slots from one up to another, given sorted samples. It fills in what the samples alone say.
func Summarize(samples []usage.Sample, from, end usage.Slot) PeriodSummary {
	samples = usage.Between(samples, from, end)
	summary := PeriodSummary{Slots: int64(max(end-from, 0))}
	values := make([]int64, len(samples))
	for i, s := range samples {
		summary.Requests += s.Requests
		summary.Denied += s.Denied
		values[i] = s.Requests
	}
	summary.P95Offered = P95(values, int(summary.Slots))
	summary.P95Requests = summary.P95Offered
	if summary.Denied > 0 {
		for i, s := range samples {
			values[i] = s.Requests - s.Denied
		}
		summary.P95Requests = P95(values, int(summary.Slots))
	}
	return summary
}

// SlotsOf returns the slots that count in a period, for a customer whose first sample was on a given day.
func SlotsOf(period usage.Period, firstSample usage.Day) (from, end usage.Slot) {
	first, after := period.Days()
	return max(first, firstSample).FirstSlot(), after.FirstSlot()
}

// partial reports whether so many slots are some, but not all, of a period's.
func partial(period usage.Period, slots int64) bool {
	from, end := SlotsOf(period, 0)
	return slots > 0 && slots < int64(end-from)
}

// summarize ranks those of a period's slots that are before until. Those from knownUp on are never counted as down.
func (tx *ledgerTx) summarize(s *billingState, period usage.Period, samples []usage.Sample, until, knownUp usage.Slot) (summary PeriodSummary, err error) {
	from, end := s.rankedSlots(period)
	summary = Summarize(samples, from, min(end, until))
	summary.Period, summary.Partial = period, partial(period, int64(end-from))
	summary.SlotsDown, err = tx.slotsDown(from, min(end, until, knownUp))
	return summary, err
}

// Figure is a PeriodSummary as the API, the portal and events show it.
type Figure struct {
	Period           string   `json:"period" doc:"A UTC day (2026-02-20) or month (2026-02)"`
	P95Requests      int64    `json:"p95_requests" doc:"The nearest-rank p95 of what was served in a slot"`
	P95RPS           float64  `json:"p95_rps" doc:"p95_requests / 300: the rate to bill"`
	P95OfferedRPS    float64  `json:"p95_offered_rps" doc:"The same with denied requests counted: the rate that the customer needs"`
	Requests         int64    `json:"requests"`
	Denied           int64    `json:"denied"`
	Slots            int64    `json:"slots" doc:"How many slots were ranked, idle ones included"`
	SlotsDown        int64    `json:"slots_down" doc:"In how many of them limiterd did not run at all"`
	Tier             string   `json:"tier" doc:"At the period's end; empty for none"`
	State            string   `json:"state" enum:"EVALUATION,ENFORCEMENT" doc:"At the period's end"`
	Final            bool     `json:"final"`
	Revision         int64    `json:"revision" doc:"0 until it is final, then 1, and 1 more for each change"`
	Partial          bool     `json:"partial" doc:"The customer's first sample or its deletion cuts the period short"`
	TierName         string   `json:"tier_name" doc:"At the period's end"`
	TierRPS          *float64 `json:"tier_rps" doc:"At the period's end; null for no tier, or one with no rate"`
	AboveTier        bool     `json:"above_tier" doc:"p95_offered_rps is above tier_rps"`
	CoveringTier     string   `json:"covering_tier" doc:"The id of the lowest tier that covered p95_offered_rps; empty for none"`
	CoveringTierName string   `json:"covering_tier_name"`
	Price            *string  `json:"price" doc:"The tier's price at the month's end, never prorated; null for none, and for a day"`
	Currency         string   `json:"currency" doc:"Of the price; empty with none"`
}

// Figure returns the summary as it is shown.
func (s PeriodSummary) Figure() Figure {
	return Figure{
		s.Period.String(), s.P95Requests, s.P95RPS(), s.P95OfferedRPS(), s.Requests, s.Denied, s.Slots, s.SlotsDown,
		s.Tier, s.State, s.Final, s.Revision, s.Partial,
		s.TierName, orNull(s.TierRPS), s.AboveTier, s.CoveringTier, s.CoveringTierName, orNull(s.Price), s.Currency,
	}
}

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
