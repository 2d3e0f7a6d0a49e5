package billing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/limiterd/limiterd/engine/usage"
)

// Row is one slot of one customer, for an import or an ingest.
type Row struct {
	Line     int // for messages
	Customer string
	usage.Sample
}

// RowError is why an import or an ingest was refused.
type RowError struct {
	Line  int
	Cause string
	// Conflict says that the row is sound, but would change a slot that is not idle.
	Conflict bool
}

func (e *RowError) Error() string {
	if e.Line == 0 {
		return e.Cause
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
}

func (r *Row) errorf(format string, args ...any) *RowError {
	return &RowError{Line: r.Line, Cause: r.Slot.Time().Format(time.RFC3339) + " " + fmt.Sprintf(format, args...)}
}

// IngestWindow returns the first and the last slot that an import or an ingest may change.
func (l *Ledger) IngestWindow(now time.Time) (oldest, running usage.Slot) {
	return max(l.cutoffsAt(now).keep.FirstDay(), 1).FirstSlot(), usage.SlotOf(now)
}

// rowsByCustomer holds each customer's rows, by slot, with each slot once.
type rowsByCustomer map[string][]Row

func (r rowsByCustomer) customers() []string { return slices.Sorted(maps.Keys(r)) }

// eachDay visits a customer's rows one day at a time, and refuses a sealed month.
func (r rowsByCustomer) eachDay(s *billingState, visit func(usage.Day, []Row) error) error {
	return eachDay(r[s.customer], func(row Row) usage.Slot { return row.Slot }, func(day usage.Day, rows []Row) error {
		if s.sealed(day.Month()) {
			return rows[0].errorf("is in a month that is sealed for %s: its samples went when they were past retention", s.customer)
		}
		return visit(day, rows)
	})
}

// arrange checks rows, and sorts them in place.
func (l *Ledger) arrange(now time.Time, rows []Row) (rowsByCustomer, error) {
	if err := l.checkRows(now, rows); err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(strings.Compare(a.Customer, b.Customer), cmp.Compare(a.Slot, b.Slot), cmp.Compare(a.Line, b.Line))
	})
	arranged := rowsByCustomer{}
	for len(rows) > 0 {
		unique, n := rows[:1], 1
		for ; n < len(rows) && rows[n].Customer == rows[0].Customer; n++ {
			switch r, last := &rows[n], &unique[len(unique)-1]; {
			case r.Slot != last.Slot:
				unique = append(unique, *r)
			case r.Sample != last.Sample:
				return nil, r.errorf("is given for %s on line %d too, with other counts; add them up into one row", r.Customer, last.Line)
			}
		}
		arranged[rows[0].Customer], rows = unique, rows[n:]
	}
	return arranged, nil
}

func (l *Ledger) checkRows(now time.Time, rows []Row) error {
	p := l.policy.Load()
	oldest, running := l.IngestWindow(now)
	for i := range rows {
		r := &rows[i]
		if i == 0 || r.Customer != rows[i-1].Customer {
			if _, ok := p.Customer(r.Customer); !ok {
				return &RowError{Line: r.Line, Cause: fmt.Sprintf("there is no customer %.80q", r.Customer)}
			}
		}
		switch {
		case r.Slot > running:
			return r.errorf("is in the future")
		case r.Slot < oldest:
			return r.errorf("is past retention: samples are kept from %s on; to go further back, first raise sample_retention_days, which is %d",
				oldest.Day(), p.Settings().SampleRetentionDays)
		case !r.Valid():
			return r.errorf("has a count that is negative or too large, or more denied than requests")
		}
	}
	return nil
}
