package billing

import (
	"slices"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// archivedMonth returns a customer's samples of one month, by dayName.
func (tx *ledgerTx) archivedMonth(customer string, month usage.Month) (*tables.Packed, error) {
	return tx.Packed(archiveTable, append(tables.TimeKey(month, 0), customer...))
}

func dayName(day usage.Day, side side) string {
	return string([]byte{byte(day.Time().Day())}) + string(side)
}

// appendArchived appends one side of a customer's samples, for the days from one up to another in one month.
func (tx *ledgerTx) appendArchived(samples []usage.Sample, customer string, side side, from, end usage.Day) ([]usage.Sample, error) {
	record, err := tx.archivedMonth(customer, from.Month())
	for day := from; day < end && err == nil; day++ {
		samples, err = usage.DecodeSamples(samples, record.Get(dayName(day, side)), day.FirstSlot())
	}
	return samples, err
}

// archivedSamples returns, in buffer, a customer's samples less their refunds, for some days of one month.
func (tx *ledgerTx) archivedSamples(buffer []usage.Sample, customer string, from, end usage.Day) ([]usage.Sample, error) {
	samples, err := tx.appendArchived(buffer[:0], customer, counted, from, end)
	if err != nil {
		return nil, err
	}
	refunds, err := tx.appendArchived(nil, customer, refunded, from, end)
	return usage.Subtract(samples, refunds), err
}

// editArchive replaces one side of a customer's samples of one day with what edit makes of them.
func (tx *ledgerTx) editArchive(s *billingState, side side, day usage.Day, edit func([]usage.Sample) []usage.Sample) error {
	record, err := tx.archivedMonth(s.customer, day.Month())
	if err != nil {
		return err
	}
	samples, err := usage.DecodeSamples(nil, record.Get(dayName(day, side)), day.FirstSlot())
	record.Set(dayName(day, side), usage.EncodeSamples(edit(samples), day.FirstSlot()))
	if side == counted || s.activeOn(day) { // a refund alone does not start a customer's history
		s.markChanged(day)
	}
	return err
}

func (tx *ledgerTx) addToArchive(s *billingState, side side, day usage.Day, added []usage.Sample) error {
	return tx.editArchive(s, side, day, func(samples []usage.Sample) []usage.Sample { return usage.Combine(slices.Concat(samples, added)) })
}

// hasSamples reports whether the archive has a customer's samples of a day, or had some in that month.
func (tx *ledgerTx) hasSamples(s *billingState, day usage.Day) (bool, error) {
	record, err := tx.archivedMonth(s.customer, day.Month())
	return err == nil && len(record.Get(dayName(day, counted))) > 0 || s.sealed(day.Month()), err
}

// findFirstDay moves a customer's first day past those whose samples have all been taken away.
func (tx *ledgerTx) findFirstDay(s *billingState, today usage.Day) error {
	if s.First == 0 {
		return nil
	}
	for day := s.First; day <= max(today, s.Next); day++ {
		if found, err := tx.hasSamples(s, day); found || err != nil {
			s.moveFirst(day)
			return err
		}
	}
	s.moveFirst(0)
	return nil
}

// lastArchivedDay returns the last day on which the archive has a customer's samples, or floor if that is later.
func (tx *ledgerTx) lastArchivedDay(s *billingState, floor usage.Day) (usage.Day, error) {
	months, err := tables.PeriodsIn(tx.Tx, archiveTable, floor.Month(), usage.EndOfTime)
	for i := len(months) - 1; i >= 0 && err == nil; i-- {
		first, end := months[i].Days()
		var samples []usage.Sample
		if samples, err = tx.appendArchived(nil, s.customer, counted, first, end); len(samples) > 0 {
			return max(floor, samples[len(samples)-1].Slot.Day()), err
		}
	}
	return floor, err
}

// seal deletes a customer's samples of some months. Their figures can then never change.
func (tx *ledgerTx) seal(s *billingState, months []usage.Month) error {
	for _, month := range months {
		record, err := tx.archivedMonth(s.customer, month)
		if err != nil {
			return err
		}
		if record.Clear() {
			s.Sealed = append(s.Sealed, month)
		}
	}
	return nil
}
