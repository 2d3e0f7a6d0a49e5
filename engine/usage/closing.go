package usage

import (
	"cmp"
	"slices"
)

// closing brings one group's books up to date, in one transaction.
type closing struct {
	*book
	group     int
	revisions []revision
	refusals  []refusal
	samples   []Sample // a buffer
}

type revision struct {
	customer string
	was, now Figure
}

// refusal is usage that came after its month was sealed.
type refusal struct {
	customer string
	day      Day
	requests int64
}

func (c *closing) run(due horizon) (err error) {
	if c.refusals, err = c.fileJournal(c.group, due.open); err != nil {
		return err
	}
	accounts, err := c.accounts(c.group)
	if err != nil {
		return err
	}
	expired, err := periodsIn(c.book, samplesTable, 0, due.keep)
	if err != nil {
		return err
	}
	for _, a := range accounts {
		if err := c.closeAccount(a, due.open); err != nil {
			return err
		}
		if err := c.seal(a, expired); err != nil {
			return err
		}
		if err := c.saveAccount(a); err != nil {
			return err
		}
	}
	return nil
}

func (c *closing) closeAccount(a *account, open Day) error {
	a.reopen(open)
	closed := a.Next
	var months []Month
	for _, day := range a.takeDue(open) {
		months = append(months, day.month())
		if a.activeOn(day) || !a.sampledBefore(day+1) {
			if err := c.close(a, day, closed); err != nil {
				return err
			}
		}
	}
	for _, month := range slices.Compact(months) {
		if _, end := month.days(); end <= a.Next {
			if err := c.close(a, month, closed); err != nil {
				return err
			}
		}
	}
	return nil
}

// close works out a period's figure and stores it, unless it is the same as the stored one. A period that ended
// by the day closed keeps its terms. One that is no longer part of the history keeps a figure of no slots, so
// that its revision never falls.
func (c *closing) close(a *account, period Period, closed Day) error {
	c.pacer.Pause()
	first, end := period.days()
	was, err := c.figure(a.customer, period)
	if err != nil || was != nil && a.sealed(first.month()) || was == nil && !a.sampledBefore(end) {
		return err
	}
	if _, isMonth := period.(Month); was == nil && isMonth && end <= closed && a.existedBefore(end) {
		was = emptyFigure(period, a.termsBefore(end), true) // what its report has said until now
	}
	if c.samples, err = c.appendFiled(c.samples[:0], a.customer, first, end); err != nil {
		return err
	}
	fromSlot, endSlot := SlotsOf(period, cmp.Or(a.First, end))
	f := Summarize(c.samples, fromSlot, endSlot)
	if f.SlotsDown, err = c.slotsDown(fromSlot, endSlot); err != nil {
		return err
	}
	f.Period, f.Final, f.Terms, f.Revision = period, true, a.termsBefore(end), 1
	if was != nil {
		if end <= closed {
			f.Terms = was.Terms
		}
		if f.Revision = was.Revision; f == *was {
			return nil
		}
		f.Revision++
		c.revisions = append(c.revisions, revision{a.customer, *was, f})
	}
	sheet, err := c.figures(period, c.group)
	if err == nil {
		sheet.set(a.customer, f.encode())
	}
	return err
}

// seal drops a customer's samples of some months.
func (c *closing) seal(a *account, months []Month) error {
	for _, month := range months {
		c.pacer.Pause()
		sheet, err := c.filedMonth(a.customer, month)
		if err != nil {
			return err
		}
		if len(sheet.cells) > 0 {
			sheet.clear()
			a.Sealed = append(a.Sealed, month)
		}
	}
	return nil
}

func (b *book) figures(period Period, group int) (*sheet, error) {
	table, number := period.place()
	return b.sheet(table, timeKey(number, group))
}

// figure gives nil if none is stored.
func (b *book) figure(customer string, period Period) (*Figure, error) {
	sheet, err := b.figures(period, groupOf(customer))
	if err != nil || sheet.get(customer) == nil {
		return nil, err
	}
	return decodeFigure(period, sheet.get(customer))
}
