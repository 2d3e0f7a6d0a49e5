package billing

import (
	"cmp"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/record"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// liveView reads what is stored together with what this node has not yet stored.
type liveView struct {
	*ledgerTx
	unstored *record.Unstored
	now      time.Time
	policy   *policy.Policy
	dates    *dateCheck
}

func (l *Ledger) viewLive(now time.Time, read func(*liveView) error) error {
	return l.db.ViewLive(func(tx *tables.Tx, unstored *record.Unstored) (err error) {
		v := &liveView{ledgerTx: l.newTx(tx), unstored: unstored, now: now, policy: l.policy.Load()}
		if v.dates, err = v.readDateCheck(now); err != nil {
			return err
		}
		return read(v)
	})
}

// history reads one customer's usage.
type history struct {
	*liveView
	*billingState

	loaded bool
	// The samples are those of the journal and of memory. The origins are those of memory only.
	counted, refunded usage.Traffic
}

func (l *Ledger) viewHistory(now time.Time, customer string, read func(*history) error) error {
	return l.viewLive(now, func(v *liveView) error {
		s, err := v.state(customer)
		if err != nil {
			return err
		}
		h := &history{liveView: v, billingState: s}
		if err := h.loadUnarchived(); err != nil {
			return err
		}
		return read(h)
	})
}

func (h *history) loadUnarchived() error {
	if h.loaded {
		return nil
	}
	h.loaded = true
	h.counted, h.refunded = h.unstored.Traffic(h.customer)
	h.counted.Samples = slices.DeleteFunc(h.counted.Samples, func(s usage.Sample) bool {
		return h.dates.fault(h.billingState, s.Slot.Day()).refuses()
	})
	refundsName := h.customer + string(refunded)
	err := h.eachJournalRecord(usage.GroupOf(h.customer), usage.EndOfTime, func(slot usage.Slot, record *tables.Packed) error {
		var countedErr, refundedErr error
		h.counted.Samples, countedErr = usage.DecodeSamples(h.counted.Samples, record.Get(h.customer), slot)
		h.refunded.Samples, refundedErr = usage.DecodeSamples(h.refunded.Samples, record.Get(refundsName), slot)
		return cmp.Or(countedErr, refundedErr)
	})
	h.counted.Samples, h.refunded.Samples = usage.Combine(h.counted.Samples), usage.Combine(h.refunded.Samples)
	if len(h.counted.Samples) > 0 {
		first := h.counted.Samples[0].Slot.Day()
		h.First = min(cmp.Or(h.First, first), first)
	}
	return err
}

// samplesOfDays returns the samples, less their refunds, of some days of one month.
func (h *history) samplesOfDays(from, end usage.Day) ([]usage.Sample, error) {
	read := func(side side, unarchived []usage.Sample) ([]usage.Sample, error) {
		samples, err := h.appendArchived(nil, h.customer, side, from, end)
		if unarchived = usage.Between(unarchived, from.FirstSlot(), end.FirstSlot()); len(unarchived) > 0 {
			samples = usage.Combine(append(samples, unarchived...))
		}
		return samples, err
	}
	samples, countedErr := read(counted, h.counted.Samples)
	refunds, refundedErr := read(refunded, h.refunded.Samples)
	return usage.Subtract(samples, refunds), cmp.Or(countedErr, refundedErr)
}

// samples returns the samples from one slot up to another. It may stop once it has limit of them.
func (h *history) samples(from, end usage.Slot, limit int) (samples []usage.Sample, err error) {
	if from, end = max(from, 0), min(end, usage.EndOfTime); from >= end {
		return nil, nil
	}
	firstDay, endDay := from.Day(), (end-1).Day()+1
	months, err := tables.PeriodsIn(h.Tx, archiveTable, max(firstDay, h.First).Month(), (endDay-1).Month()+1)
	for _, sample := range usage.Between(h.counted.Samples, from, end) {
		months = append(months, sample.Slot.Day().Month())
	}
	slices.Sort(months)
	for _, month := range slices.Compact(months) {
		if err != nil || len(samples) >= limit {
			break
		}
		first, after := month.Days()
		var some []usage.Sample
		some, err = h.samplesOfDays(max(first, firstDay), min(after, endDay))
		samples = append(samples, usage.Between(some, from, end)...)
	}
	return samples, err
}

// summaryOf returns a period's latest revision or, until there is one, what its slots that have ended come to. It
// returns nil for a period that is not part of the customer's history.
func (h *history) summaryOf(period usage.Period) (*PeriodSummary, error) {
	first, end := period.Days()
	today := usage.DayOf(h.now)
	if end <= today {
		stored, err := h.latestRevision(h.billingState, period)
		if err != nil {
			return nil, err
		}
		if stored != nil {
			return &stored.PeriodSummary, nil
		}
	}
	if err := h.loadUnarchived(); err != nil {
		return nil, err
	}
	if day := max(first, h.First); day >= end || day > today || !h.activeOn(day) {
		return nil, nil
	}
	samples, err := h.samplesOfDays(first, min(end, today+1))
	if err != nil {
		return nil, err
	}
	// This node knows that it has been up, even if it could not store that.
	summary, err := h.summarize(h.billingState, period, samples, usage.SlotOf(h.now), cmp.Or(h.unstored.Started, usage.EndOfTime))
	return &summary, cmp.Or(err, h.priceOpen(&summary))
}

// priceOpen sets the tier and the Pricing of a period that is not closed yet.
func (h *history) priceOpen(summary *PeriodSummary) (err error) {
	catalog := catalogOf(h.policy)
	if _, end := summary.Period.Days(); end <= usage.DayOf(h.now) && h.created() != 0 {
		summary.TierAndState = h.tierBefore(end)
		catalog, err = h.catalogAt(h.billingState, end)
	} else if c, ok := h.policy.Customer(h.customer); ok {
		summary.TierAndState = tierOf(c)
	} else if c, ok := h.policy.DeletedCustomer(h.customer); ok {
		summary.TierAndState = tierOf(c)
	}
	catalog.price(summary)
	return err
}
