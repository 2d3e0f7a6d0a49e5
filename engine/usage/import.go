package usage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/pace"
)

// Row sets one slot of one customer.
type Row struct {
	Line     int // for messages
	Customer string
	Sample
}

// RowError is why an import was refused.
type RowError struct {
	Line  int
	Cause string
	// Conflict says that the row is sound, but would change a slot that is not idle.
	Conflict bool
}

func (e *RowError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

func (r *Row) errorf(format string, args ...any) *RowError {
	return &RowError{Line: r.Line, Cause: r.Slot.Time().Format(time.RFC3339) + " " + fmt.Sprintf(format, args...)}
}

// ImportOptions say how far an import may go.
type ImportOptions struct {
	DryRun  bool // change nothing
	Replace bool // change slots that are not idle
}

// Imported says what an import did, or would do, to how many slots.
type Imported struct {
	Customers                  int
	Added, Replaced, Unchanged int
}

// Import sets slots, all of them or none, and returns once p95 has been worked out again. A refusal is a
// *RowError.
func (l *Ledger) Import(now time.Time, rows []Row, options ImportOptions) (Imported, error) {
	pacer := l.flusher.pacer()
	if err := l.checkRows(now, rows, pacer); err != nil {
		return Imported{}, err
	}
	groups, err := arrange(rows, pacer)
	if err != nil {
		return Imported{}, err
	}
	if err := l.flusher.flushSamples(now); err != nil {
		return Imported{}, err
	}
	run := importRun{replace: options.Replace, today: DayOf(now)}
	err = l.update(func(b *book) error {
		run.book = b
		for group, customers := range groups {
			if err := run.setGroup(group, customers); err != nil {
				return err
			}
		}
		if options.DryRun {
			return errRollBack
		}
		return nil
	})
	if errors.Is(err, errRollBack) {
		return run.Imported, nil
	}
	if err != nil {
		return Imported{}, err
	}
	l.logRefusals(run.refusals)
	for group, customers := range groups {
		if len(customers) > 0 {
			l.groups[group].unsettled.Store(true)
			err = cmp.Or(err, l.settle(now, group))
			l.groups[group].revisions.Add(1)
		}
	}
	if err != nil {
		return Imported{}, fmt.Errorf("the samples are stored, but their p95 is not yet: %w", err)
	}
	return run.Imported, nil
}

// Load is Import for more samples than fit in memory at once. It replaces what is there, a few customers at a
// time, so after an error some may be loaded.
func (l *Ledger) Load(now time.Time, customers []string, samplesOf func(customer string) []Sample) error {
	var rows []Row
	for group := range groupCount {
		rows = rows[:0]
		for _, customer := range customers {
			if groupOf(customer) == group {
				for i, s := range samplesOf(customer) {
					rows = append(rows, Row{i + 1, customer, s})
				}
			}
		}
		if _, err := l.Import(now, rows, ImportOptions{Replace: true}); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) checkRows(now time.Time, rows []Row, pacer *pace.Pacer) error {
	p := l.policy.Load()
	oldest, running := max(l.horizonAt(now).keep.firstDay(), 1), SlotOf(now)
	for i := range rows {
		r := &rows[i]
		if i%1024 == 0 {
			pacer.Pause()
		}
		if i == 0 || r.Customer != rows[i-1].Customer {
			if _, ok := p.Customer(r.Customer); !ok {
				return &RowError{Line: r.Line, Cause: fmt.Sprintf("there is no customer %.80q", r.Customer)}
			}
		}
		switch {
		case r.Slot > running:
			return r.errorf("is in the future")
		case r.Slot < oldest.firstSlot():
			return r.errorf("is past retention: samples are kept from %s on; to go further back, first raise sample_retention_days, which is %d",
				oldest, p.Settings().SampleRetentionDays)
		case !r.valid():
			return r.errorf("has a count that is negative or too large, or more denied than requests")
		}
	}
	return nil
}

// arrange gives each group's customers' rows, by slot, with each slot once.
func arrange(rows []Row, pacer *pace.Pacer) (groups [groupCount][][]*Row, err error) {
	lists := map[string]*[]*Row{}
	var inOrder []*[]*Row
	for i := range rows {
		if i%1024 == 0 {
			pacer.Pause()
		}
		list := lists[rows[i].Customer]
		if list == nil {
			list = new([]*Row)
			lists[rows[i].Customer], inOrder = list, append(inOrder, list)
		}
		*list = append(*list, &rows[i])
	}
	for _, list := range inOrder {
		pacer.Pause()
		slices.SortFunc(*list, func(a, b *Row) int { return cmp.Or(cmp.Compare(a.Slot, b.Slot), cmp.Compare(a.Line, b.Line)) })
		unique := (*list)[:1]
		for _, r := range (*list)[1:] {
			switch last := unique[len(unique)-1]; {
			case r.Slot != last.Slot:
				unique = append(unique, r)
			case r.Sample != last.Sample:
				return groups, r.errorf("is given for %s on line %d too, with other counts; add them up into one row", r.Customer, last.Line)
			}
		}
		group := groupOf(unique[0].Customer)
		groups[group] = append(groups[group], unique)
	}
	return groups, nil
}
