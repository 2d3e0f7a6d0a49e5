package usage

import "slices"

// New samples go to the journal, which is ordered by slot, so that a flush rewrites a few pages at its end.
// Once their day is over they are filed under their month and customer, where they take least room.

func (b *book) addToJournal(customer string, s Sample) error {
	sheet, err := b.sheet(journalTable, timeKey(s.Slot, groupOf(customer)))
	if err != nil {
		return err
	}
	var both [2]Sample
	samples, err := decodeSamples(append(both[:0], s), sheet.get(customer), s.Slot)
	sheet.set(customer, encodeSamples(combine(samples), s.Slot))
	return err
}

// eachJournalSheet visits a group's sheets for the days before end, oldest first.
func (b *book) eachJournalSheet(group int, end Day, visit func(Slot, *sheet) error) (err error) {
	if b.journalSlots == nil {
		if b.journalSlots, err = periodsIn[Slot](b, journalTable, 0, endOfTime); err != nil {
			return err
		}
	}
	for _, slot := range b.journalSlots {
		if slot.day() >= end {
			break
		}
		b.pacer.Pause()
		sheet, err := b.sheet(journalTable, timeKey(slot, group))
		if err == nil {
			err = visit(slot, sheet)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fileJournal moves a group's samples of the days before end out of the journal. Those that came after their
// month was sealed are dropped.
func (b *book) fileJournal(group int, end Day) (refusals []refusal, err error) {
	journal := map[string][]Sample{}
	err = b.eachJournalSheet(group, end, func(slot Slot, sheet *sheet) (err error) {
		for _, c := range sheet.cells {
			if journal[string(c.name)], err = decodeSamples(journal[string(c.name)], c.value, slot); err != nil {
				return err
			}
		}
		sheet.clear()
		return nil
	})
	for customer, samples := range journal {
		if err != nil {
			break
		}
		err = b.editAccount(customer, func(a *account) error {
			return eachDay(samples, func(s Sample) Slot { return s.Slot }, func(day Day, samples []Sample) error {
				if a.sealed(day.month()) {
					refusals = append(refusals, refusal{customer, day, Summarize(samples, day.firstSlot(), (day + 1).firstSlot()).Requests})
					return nil
				}
				all, err := b.appendFiled(slices.Clone(samples), customer, day, day+1)
				if err != nil {
					return err
				}
				return b.file(a, day, combine(all))
			})
		})
	}
	return refusals, err
}

// eachDay splits a list that is sorted by slot.
func eachDay[T any](list []T, slotOf func(T) Slot, visit func(Day, []T) error) error {
	for len(list) > 0 {
		day, n := slotOf(list[0]).day(), 1
		for n < len(list) && slotOf(list[n]).day() == day {
			n++
		}
		if err := visit(day, list[:n]); err != nil {
			return err
		}
		list = list[n:]
	}
	return nil
}

// filedMonth is a customer's samples of one month, by dayCell.
func (b *book) filedMonth(customer string, month Month) (*sheet, error) {
	return b.sheet(samplesTable, append(timeKey(month, 0), customer...))
}

func dayCell(day Day) string { return string([]byte{byte(day.Time().Day())}) }

// file replaces a customer's samples of one day.
func (b *book) file(a *account, day Day, samples []Sample) error {
	b.pacer.Pause()
	sheet, err := b.filedMonth(a.customer, day.month())
	if err != nil {
		return err
	}
	sheet.set(dayCell(day), encodeSamples(samples, day.firstSlot()))
	a.touch(day)
	return nil
}

// appendFiled appends a customer's filed samples of the days from one up to another, in one month.
func (b *book) appendFiled(samples []Sample, customer string, from, end Day) ([]Sample, error) {
	sheet, err := b.filedMonth(customer, from.month())
	for day := from; day < end && err == nil; day++ {
		samples, err = decodeSamples(samples, sheet.get(dayCell(day)), day.firstSlot())
	}
	return samples, err
}
