package billing

import (
	"slices"
	"strings"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// New samples go to the journal, which is ordered by slot, so that a batch rewrites a few pages at its end. Once
// their day is over they move to the archive, which is ordered by month and customer, and takes less room.

// side tells the samples that were counted from the refunds that settles gave. Both only ever grow, so they can arrive
// in any order, and a reader subtracts one from the other. A side is the suffix of a name in a packed record.
type side string

const (
	counted  side = ""
	refunded side = "\x00refunded"
)

func (tx *ledgerTx) addToJournal(customer string, side side, s usage.Sample) error {
	record, err := tx.Packed(journalTable, tables.TimeKey(s.Slot, usage.GroupOf(customer)))
	if err != nil {
		return err
	}
	var both [2]usage.Sample
	name := customer + string(side)
	samples, err := usage.DecodeSamples(append(both[:0], s), record.Get(name), s.Slot)
	record.Set(name, usage.EncodeSamples(usage.Combine(samples), s.Slot))
	return err
}

// eachJournalRecord visits a group's records for the days before end, oldest first.
func (tx *ledgerTx) eachJournalRecord(group int, end usage.Day, visit func(usage.Slot, *tables.Packed) error) (err error) {
	if tx.journalSlots == nil {
		if tx.journalSlots, err = tables.PeriodsIn[usage.Slot](tx.Tx, journalTable, 0, usage.EndOfTime); err != nil {
			return err
		}
	}
	for _, slot := range tx.journalSlots {
		if slot.Day() >= end {
			break
		}
		record, err := tx.Packed(journalTable, tables.TimeKey(slot, group))
		if err == nil {
			err = visit(slot, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// archiveJournal moves a group's samples of the days before end to the archive.
func (tx *ledgerTx) archiveJournal(group int, end usage.Day) error {
	journal := map[string][]usage.Sample{}
	err := tx.eachJournalRecord(group, end, func(slot usage.Slot, record *tables.Packed) (err error) {
		for name, data := range record.All() {
			if journal[name], err = usage.DecodeSamples(journal[name], data, slot); err != nil {
				return err
			}
		}
		record.Clear()
		return nil
	})
	refused := &dateCheck{}
	tx.AfterCommit(func() { refused.log(tx.ledger.db.Log) })
	for name, samples := range journal {
		if err != nil {
			break
		}
		customer := strings.TrimSuffix(name, string(refunded))
		err = tx.editState(customer, func(s *billingState) error {
			return eachDay(samples, slotOfSample, func(day usage.Day, samples []usage.Sample) error {
				switch { // either may have happened since the samples were accepted
				case s.sealed(day.Month()):
					refused.note(pastRetention, customer, day, samples)
				case s.deletedBefore(day):
					refused.note(afterDeletion, customer, day, samples)
				default:
					return tx.addToArchive(s, side(name[len(customer):]), day, samples)
				}
				return nil
			})
		})
	}
	return err
}

func slotOfSample(s usage.Sample) usage.Slot { return s.Slot }

// eachDay splits a list that is sorted by slot.
func eachDay[T any](list []T, slotOf func(T) usage.Slot, visit func(usage.Day, []T) error) error {
	for len(list) > 0 {
		day := slotOf(list[0]).Day()
		n := slices.IndexFunc(list, func(item T) bool { return slotOf(item).Day() != day })
		if n < 0 {
			n = len(list)
		}
		if err := visit(day, list[:n]); err != nil {
			return err
		}
		list = list[n:]
	}
	return nil
}
