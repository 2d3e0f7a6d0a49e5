package billing

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// supersededKey sorts by customer, by a period's first day, by its length in days, and by revision.
func supersededKey(customer string, period usage.Period, revision int64) []byte {
	first, end := period.Days()
	return binary.BigEndian.AppendUint32(append([]byte(customer+"\x00"), tables.TimeKey(first, int(end-first))...), uint32(revision))
}

func numberKey(number uint64) []byte { return binary.BigEndian.AppendUint64(nil, number) }

// comparePeriods orders periods by their start, and a month after its first day.
func comparePeriods(a, b usage.Period) int {
	return cmp.Or(a.Time().Compare(b.Time()), a.Next().Time().Compare(b.Next().Time()))
}

// Revisions lists every revision of one period or, if period is nil, of all of a customer's months and of the days
// that were revised. The order is by period, and then oldest first.
func (l *Ledger) Revisions(customer string, period usage.Period) (revisions []Revision, err error) {
	err = l.view(func(tx *ledgerTx) error {
		s, err := tx.state(customer)
		if err != nil {
			return err
		}
		if revisions, err = tx.supersededRevisions(s, period); err != nil {
			return err
		}
		periods := []usage.Period{period}
		if period == nil {
			periods = periodsToList(s, revisions)
		}
		for _, period := range periods {
			latest, err := tx.latestRevision(s, period)
			if err != nil {
				return err
			}
			if latest != nil {
				revisions = append(revisions, *latest)
			}
		}
		return tx.readReasons(revisions)
	})
	slices.SortFunc(revisions, func(a, b Revision) int {
		return cmp.Or(comparePeriods(a.Period, b.Period), cmp.Compare(a.Revision, b.Revision))
	})
	return revisions, err
}

func periodsToList(s *billingState, superseded []Revision) (periods []usage.Period) {
	for _, r := range superseded {
		periods = append(periods, r.Period)
	}
	for month := min(cmp.Or(s.First, s.Next), cmp.Or(s.created(), s.Next)).Month(); month < s.Next.Month(); month++ {
		periods = append(periods, month)
	}
	slices.SortFunc(periods, comparePeriods)
	return slices.Compact(periods)
}

func (tx *ledgerTx) supersededRevisions(s *billingState, only usage.Period) (revisions []Revision, err error) {
	prefix := []byte(s.customer + "\x00")
	if only != nil {
		key := supersededKey(s.customer, only, 0)
		prefix = key[:len(key)-4]
	}
	scanErr := tx.Scan(supersededTable, prefix, false, func(key, data []byte) bool {
		if !bytes.HasPrefix(key, prefix) {
			return false
		}
		first, days := tables.ParseTimeKey[usage.Day](key[len(s.customer)+1:])
		var period usage.Period = first
		if days > 1 {
			period = first.Month()
		}
		var r *Revision
		r, err = tx.readRevision(s, period, data)
		revisions = append(revisions, *r)
		return err == nil
	})
	return revisions, cmp.Or(scanErr, err)
}

func (tx *ledgerTx) readReasons(revisions []Revision) error {
	for i := range revisions {
		if number := revisions[i].reasonNumber; number != 0 {
			reason, err := tx.Get(reasonsTable, numberKey(uint64(number)))
			if err != nil {
				return err
			}
			revisions[i].Reason = string(reason)
		}
	}
	return nil
}
