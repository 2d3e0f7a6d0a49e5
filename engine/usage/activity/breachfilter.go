package activity

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/record"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// BreachFilter picks breaches. Its zero fields pick all.
type BreachFilter struct {
	Identities  []identity.ID
	Source      *identity.Source
	LimitName   string
	From, End   time.Time
	NewestFirst bool
	After       []byte // the Position of the last one on the previous page
}

// Breaches lists up to limit of the breaches that a filter picks.
func (l *Log) Breaches(filter BreachFilter, limit int) (found []StoredBreach, err error) {
	scanErr := l.scanBreaches(filter, limit, func(raw *rawBreach) {
		breach, decodeErr := raw.decode()
		found, err = append(found, breach), cmp.Or(err, decodeErr)
	})
	slices.SortFunc(found, func(a, b StoredBreach) int { return bytes.Compare(a.Position, b.Position) })
	if filter.NewestFirst {
		slices.Reverse(found)
	}
	return found[:min(len(found), limit)], cmp.Or(scanErr, err)
}

// scanBreaches visits, in no overall order, the first limit breaches that a filter picks in each table, and all that it
// picks among those not yet stored.
func (l *Log) scanBreaches(filter BreachFilter, limit int, visit func(*rawBreach)) error {
	scan := newBreachScan(filter, visit)
	return l.db.ViewLive(func(tx *tables.Tx, unstored *record.Unstored) error {
		for _, table := range filter.tables() {
			start, before := scan.from, scan.picked
			if filter.NewestFirst {
				start = scan.end
			}
			err := tx.Scan(table, start, filter.NewestFirst, func(key, data []byte) bool { return scan.offer(key, data) && scan.picked-before < limit })
			if err != nil {
				return err
			}
		}
		// These get the positions that they will be stored at, unless another node's breaches come first.
		serial, err := tx.Total(breachSerialTotal)
		for i, breach := range unstored.Breaches() {
			scan.offer(encodeBreach(&breach, serial+1+int64(i)))
		}
		return cmp.Or(err, scan.err)
	})
}

func (f *BreachFilter) tables() []usage.Table {
	if len(f.Identities) == 0 {
		return []usage.Table{customerBreachTable, publisherBreachTable, anonymousBreachTable}
	}
	var needed []usage.Table
	for _, id := range f.Identities {
		if needed = append(needed, breachTable(id)); id.Kind == identity.KindPublisher {
			needed = append(needed, customerBreachTable) // where format 1 kept them
		}
	}
	slices.Sort(needed)
	return slices.Compact(needed)
}

// breachScan applies a filter to records.
type breachScan struct {
	BreachFilter
	from, end []byte // the keys that may be picked
	wanted    map[string]bool
	visit     func(*rawBreach)

	current rawBreach
	picked  int
	err     error
}

func newBreachScan(f BreachFilter, visit func(*rawBreach)) *breachScan {
	s := &breachScan{BreachFilter: f, from: firstBreachKey(f.From), end: []byte{0xff}, wanted: map[string]bool{}, visit: visit}
	if !f.End.IsZero() {
		s.end = firstBreachKey(f.End)
	}
	switch {
	case len(f.After) == 0:
	case f.NewestFirst && bytes.Compare(f.After, s.end) < 0:
		s.end = f.After
	case !f.NewestFirst && bytes.Compare(f.After, s.from) >= 0:
		s.from = append(slices.Clip(f.After), 0)
	}
	for _, id := range f.Identities {
		s.wanted[id.String()] = true
	}
	return s
}

// offer visits a record if the filter picks it. It returns false for one that is out of bounds, and after an error.
func (s *breachScan) offer(key, data []byte) bool {
	if s.err != nil || bytes.Compare(key, s.from) < 0 || bytes.Compare(key, s.end) >= 0 {
		return false
	}
	if s.current, s.err = readBreach(key, data); s.err != nil {
		return false
	}
	if b := &s.current; (len(s.wanted) == 0 || s.wanted[string(b.identity)]) &&
		(s.Source == nil || b.source == *s.Source) && (s.LimitName == "" || string(b.limitName) == s.LimitName) {
		s.picked++
		s.visit(b)
	}
	return true
}
