package billing

import (
	"time"

	"github.com/limiterd/limiterd/engine/usage"
)

// Samples lists a customer's samples from one slot up to another, at most limit of them, without the idle ones.
func (l *Ledger) Samples(customer string, from, end usage.Slot, limit int) (samples []usage.Sample, err error) {
	err = l.viewHistory(l.db.Now(), customer, func(h *history) (err error) {
		samples, err = h.samples(from, end, limit)
		return err
	})
	return samples[:min(len(samples), limit)], err
}

// Daily lists a customer's summaries from one day up to another, at most limit of them. Every day from its first
// sample on has one.
func (l *Ledger) Daily(now time.Time, customer string, from, end usage.Day, limit int) ([]PeriodSummary, error) {
	return l.list(now, customer, limit, end, func(first usage.Day) usage.Period { return max(from, first) })
}

// Monthly is Daily for months.
func (l *Ledger) Monthly(now time.Time, customer string, from, end usage.Month, limit int) ([]PeriodSummary, error) {
	endDay := min(end, usage.MonthOf(now)+1).FirstDay()
	return l.list(now, customer, limit, endDay, func(first usage.Day) usage.Period { return max(from, first.Month()) })
}

func (l *Ledger) list(now time.Time, customer string, limit int, end usage.Day, start func(firstSample usage.Day) usage.Period) (summaries []PeriodSummary, err error) {
	err = l.viewHistory(now, customer, func(h *history) error {
		for period := start(h.First); h.First != 0 && usage.DayOf(period.Time()) < end && len(summaries) < limit; period = period.Next() {
			summary, err := h.summaryOf(period)
			if summary == nil || err != nil {
				return err
			}
			summaries = append(summaries, *summary)
		}
		return nil
	})
	return summaries, err
}

// Report returns a month's summary for each of some customers. One that had no samples by then, or was deleted
// before, has a summary of no slots.
func (l *Ledger) Report(now time.Time, month usage.Month, customers []string) ([]PeriodSummary, error) {
	summaries := make([]PeriodSummary, len(customers))
	var groups [usage.GroupCount][]int
	for i, customer := range customers {
		groups[usage.GroupOf(customer)] = append(groups[usage.GroupOf(customer)], i)
	}
	for _, members := range groups {
		if len(members) == 0 {
			continue
		}
		err := l.viewLive(now, func(v *liveView) (err error) {
			for i := 0; i < len(members) && err == nil; i++ {
				summaries[members[i]], err = v.reportRow(customers[members[i]], month)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return summaries, nil
}

func (v *liveView) reportRow(customer string, month usage.Month) (PeriodSummary, error) {
	s, err := v.state(customer)
	if err != nil {
		return PeriodSummary{}, err
	}
	h := &history{liveView: v, billingState: s}
	summary, err := h.summaryOf(month)
	if err != nil {
		return PeriodSummary{}, err
	}
	if summary != nil {
		return *summary, nil
	}
	idle := PeriodSummary{Period: month}
	if err := h.priceOpen(&idle); err != nil || (month+1).FirstDay() > v.ledger.cutoffsAt(v.now).open {
		return idle, err
	}
	final, err := v.idleSummary(s, month)
	final.TierAndState = idle.TierAndState // from the policy, if the customer is too new to have a stored history
	return final, err
}
