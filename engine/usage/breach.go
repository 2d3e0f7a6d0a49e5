package usage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
)

// Breach stands for one or more denials of one identity.
type Breach = engine.Breach

// StoredBreach is a breach with its place in the order of all.
type StoredBreach struct {
	Breach
	Position []byte
}

// BreachFilter picks breaches. Its zero fields pick all.
type BreachFilter struct {
	Identity    identity.ID
	Source      *identity.Source
	From, End   time.Time
	NewestFirst bool
	After       []byte // the Position of the last one on the previous page
}

// breachSerialTotal keeps apart the breaches of one second. Each table's own total is its length.
const breachSerialTotal = "breach serial"

func breachTable(id identity.ID) Table {
	if id.Anonymous() {
		return anonymousBreachTable
	}
	return namedBreachTable
}

// firstBreachKey is below the key of every breach that is not before t.
func firstBreachKey(t time.Time) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(max(t.Add(time.Second-1).Unix(), 0)))
}

func (b *book) addBreaches(breaches []Breach) error {
	added := map[Table]int64{}
	serial, err := b.total(breachSerialTotal)
	if err != nil || len(breaches) == 0 {
		return err
	}
	for _, breach := range breaches {
		b.pacer.Pause()
		serial++
		table := breachTable(breach.Identity)
		key := binary.BigEndian.AppendUint64(firstBreachKey(breach.Time.Truncate(time.Second)), uint64(serial))
		data := appendInts(appendBytes(nil, breach.Identity.String()), int64(breach.Source), breach.Count, bit(breach.Shadow))
		if err := b.put(table, key, appendBytes(data, breach.LimitName)); err != nil {
			return err
		}
		added[table]++
	}
	for table, n := range added {
		length, err := b.total(string(table))
		if err == nil {
			err = b.putTotal(string(table), length+n)
		}
		if err != nil {
			return err
		}
	}
	return b.putTotal(breachSerialTotal, serial)
}

// Breaches lists up to limit of the breaches that a filter picks.
func (l *Ledger) Breaches(now time.Time, filter BreachFilter, limit int) (found []StoredBreach, err error) {
	if l.recorder.hasBreaches() || l.flusher.hasWaiting() {
		// If this fails the job says so, and the latest breaches are listed once they are stored.
		_ = l.flusher.flushSamples(now)
	}
	tables := []Table{namedBreachTable, anonymousBreachTable}
	if filter.Identity.Kind != identity.None {
		tables = []Table{breachTable(filter.Identity)}
	}
	err = l.view(func(b *book) error {
		for _, table := range tables {
			some, err := b.breaches(table, filter, limit)
			if found = append(found, some...); err != nil {
				return err
			}
		}
		return nil
	})
	slices.SortFunc(found, func(a, b StoredBreach) int { return bytes.Compare(a.Position, b.Position) })
	if filter.NewestFirst {
		slices.Reverse(found)
	}
	return found[:min(len(found), limit)], err
}

// bounds gives the keys from one up to another that the filter may pick.
func (f BreachFilter) bounds() (from, end []byte) {
	from, end = firstBreachKey(f.From), []byte{0xff}
	if !f.End.IsZero() {
		end = firstBreachKey(f.End)
	}
	switch {
	case len(f.After) == 0:
	case f.NewestFirst && bytes.Compare(f.After, end) < 0:
		end = f.After
	case !f.NewestFirst && bytes.Compare(f.After, from) >= 0:
		from = append(slices.Clip(f.After), 0)
	}
	return from, end
}

func (b *book) breaches(table Table, filter BreachFilter, limit int) (found []StoredBreach, err error) {
	from, end := filter.bounds()
	start, wanted, seen := from, filter.Identity.String(), 0
	if filter.NewestFirst {
		start = end
	}
	scanErr := b.tx.Scan(table, start, filter.NewestFirst, func(key, data []byte) bool {
		if len(found) >= limit || bytes.Compare(key, from) < 0 || bytes.Compare(key, end) >= 0 {
			return false
		}
		if seen++; seen%1024 == 0 {
			b.pacer.Pause()
		}
		r := reader{data: data}
		id, source := r.bytes(), identity.Source(r.int())
		if wanted != "" && string(id) != wanted || filter.Source != nil && source != *filter.Source {
			return true
		}
		breach := Breach{
			Time: time.Unix(int64(binary.BigEndian.Uint64(key)), 0).UTC(), Source: source,
			Count: r.int(), Shadow: r.int() != 0, LimitName: string(r.bytes()),
		}
		breach.Identity, err = identity.Parse(string(id))
		found, err = append(found, StoredBreach{breach, bytes.Clone(key)}), cmp.Or(r.err, err)
		return err == nil
	})
	return found, cmp.Or(scanErr, err)
}
