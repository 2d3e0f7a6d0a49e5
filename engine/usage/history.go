package usage

import (
	"cmp"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
)

// history reads one customer's usage.
type history struct {
	*snapshot
	*account
	unfiled []Sample // from the journal and from memory; nil until it is needed
}

func (s *snapshot) history(customer string) (*history, error) {
	a, err := s.account(customer)
	return &history{snapshot: s, account: a}, err
}

func (h *history) loadUnfiled() error {
	if h.unfiled != nil {
		return nil
	}
	samples := h.recorder.named[groupOf(h.customer)].appendSamples([]Sample{}, h.customer)
	for _, traffic := range h.waiting.Traffic {
		if traffic.Customer == h.customer {
			samples = append(samples, traffic.Samples...)
		}
	}
	err := h.eachJournalSheet(groupOf(h.customer), endOfTime, func(slot Slot, sheet *sheet) (err error) {
		samples, err = decodeSamples(samples, sheet.get(h.customer), slot)
		return err
	})
	if h.unfiled = combine(samples); len(h.unfiled) > 0 {
		first := h.unfiled[0].Slot.day()
		h.First = min(cmp.Or(h.First, first), first)
	}
	return err
}

func (h *history) appendSamples(samples []Sample, from, end Day) ([]Sample, error) {
	if err := h.loadUnfiled(); err != nil {
		return nil, err
	}
	start := len(samples)
	samples, err := h.appendFiled(samples, h.customer, from, end)
	if unfiled := between(h.unfiled, from.firstSlot(), end.firstSlot()); err == nil && len(unfiled) > 0 {
		samples = append(samples, unfiled...)
		samples = samples[:start+len(combine(samples[start:]))]
	}
	return samples, err
}

// figureAt gives a period's stored figure or, until there is one, what its slots that have ended come to. It
// gives nil for a period that is not part of the customer's history.
func (h *history) figureAt(now time.Time, period Period, p *policy.Policy) (*Figure, error) {
	first, end := period.days()
	ended := end <= DayOf(now)
	if ended {
		if f, err := h.figure(h.customer, period); f != nil || err != nil {
			return f, err
		}
	}
	if err := h.loadUnfiled(); err != nil {
		return nil, err
	}
	if day := max(first, h.First); day >= end || day > DayOf(now) || !h.activeOn(day) {
		return nil, nil
	}
	h.pacer.Pause()
	samples, err := h.appendSamples(nil, first, min(end, DayOf(now)+1))
	if err != nil {
		return nil, err
	}
	fromSlot, endSlot := SlotsOf(period, h.First)
	endSlot = min(endSlot, SlotOf(now))
	f := Summarize(samples, fromSlot, endSlot)
	f.Period, f.Terms = period, h.termsAt(now, end, p)
	// This node's own time is known even when it could not be stored.
	f.SlotsDown, err = h.slotsDown(fromSlot, min(endSlot, cmp.Or(h.started, endSlot)))
	return &f, err
}

// termsAt gives the terms of a period that ends before a given day.
func (h *history) termsAt(now time.Time, end Day, p *policy.Policy) Terms {
	if end <= DayOf(now) && len(h.Terms) > 0 {
		return h.termsBefore(end)
	}
	c, ok := p.Customer(h.customer)
	if !ok {
		if c, ok = p.DeletedCustomer(h.customer); !ok {
			return Terms{}
		}
	}
	return termsOf(c)
}

// Samples lists a customer's samples from one slot up to another, at most limit of them, without the idle ones.
func (l *Ledger) Samples(customer string, from, end Slot, limit int) (samples []Sample, err error) {
	from, end = max(from, 0), min(end, endOfTime)
	err = l.viewAll(func(s *snapshot) error {
		h, err := s.history(customer)
		if err == nil {
			err = h.loadUnfiled()
		}
		if err != nil || from >= end {
			return err
		}
		months, err := periodsIn(s.book, samplesTable, max(from.day(), h.First).month(), (end-1).day().month()+1)
		for _, sample := range between(h.unfiled, from, end) {
			months = append(months, sample.Slot.day().month())
		}
		slices.Sort(months)
		for _, month := range slices.Compact(months) {
			if err != nil || len(samples) >= limit {
				break
			}
			first, after := month.days()
			samples, err = h.appendSamples(samples, max(first, from.day()), min(after, (end-1).day()+1))
			samples = between(samples, from, end)
		}
		return err
	})
	return samples[:min(len(samples), limit)], err
}

// Daily lists a customer's figures from one day up to another, at most limit of them. Every day from its first
// sample on has one.
func (l *Ledger) Daily(now time.Time, customer string, from, end Day, limit int) ([]Figure, error) {
	return l.list(now, customer, limit, end, func(first Day) Period { return max(from, first) })
}

// Monthly is Daily for months.
func (l *Ledger) Monthly(now time.Time, customer string, from, end Month, limit int) ([]Figure, error) {
	return l.list(now, customer, limit, min(end, MonthOf(now)+1).firstDay(), func(first Day) Period { return max(from, first.month()) })
}

func (l *Ledger) list(now time.Time, customer string, limit int, end Day, start func(firstSample Day) Period) (figures []Figure, err error) {
	// If this fails the job says so, and what could not be stored is shown as not final.
	_ = l.settle(now, groupOf(customer))
	err = l.viewAll(func(s *snapshot) error {
		h, err := s.history(customer)
		if err == nil {
			err = h.loadUnfiled()
		}
		if err != nil || h.First == 0 {
			return err
		}
		for period := start(h.First); DayOf(period.Time()) < end && len(figures) < limit; period = period.next() {
			f, err := h.figureAt(now, period, l.policy.Load())
			if f == nil || err != nil {
				return err
			}
			figures = append(figures, *f)
		}
		return nil
	})
	return figures, err
}

// Report gives a month's figure for each of some customers. One that had no samples by then, or was deleted
// before, has a figure of no slots.
func (l *Ledger) Report(now time.Time, month Month, customers []string) ([]Figure, error) {
	figures, p := make([]Figure, len(customers)), l.policy.Load()
	var groups [groupCount][]int
	for i, customer := range customers {
		groups[groupOf(customer)] = append(groups[groupOf(customer)], i)
	}
	_, end := month.days()
	for group, members := range groups {
		if len(members) == 0 {
			continue
		}
		_ = l.settle(now, group) // as in list
		err := l.viewAll(func(s *snapshot) error {
			for _, i := range members {
				h, err := s.history(customers[i])
				if err != nil {
					return err
				}
				f, err := h.figureAt(now, month, p)
				if err != nil {
					return err
				}
				if f == nil {
					f = emptyFigure(month, h.termsAt(now, end, p), end <= l.horizonAt(now).open)
				}
				figures[i] = *f
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return figures, nil
}
