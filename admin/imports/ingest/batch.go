package ingest

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash"
	"maps"
	"slices"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/billing"
)

// maxChanges is how many changed figures are listed.
const maxChanges = 1000

// A Batch is what a log would add. Nothing of it is stored until Commit.
type Batch struct {
	Report
	// Digest covers the log, and all that it adds.
	Digest hash.Hash

	config    *Config
	spool     *spool
	segments  []segment
	customers []string
	head      [16]byte
	textSum   []byte
	all       bool
}

// Close frees the temporary file.
func (b *Batch) Close() error { return b.spool.file.Close() }

// sumUp fills in the report's totals, and the digest.
func (b *Batch) sumUp() error {
	b.Digest = sha256.New()
	fmt.Fprintf(b.Digest, "%x %v %q\n", b.textSum, b.all, b.customers)
	totals, first, last := make([]counts, len(b.customers)), usage.Slot(usage.EndOfTime), usage.Slot(0)
	var record []byte
	for _, s := range b.segments {
		if err := b.spool.read(s.extent, func(at cell, c counts) {
			totals[at.customer()], first, last = totals[at.customer()].plus(c), min(first, at.slot()), max(last, at.slot())
			record = binary.AppendVarint(binary.AppendVarint(binary.AppendUvarint(record[:0], uint64(at)), c.requests), c.denied)
			b.Digest.Write(record)
		}); err != nil {
			return err
		}
	}
	b.ByCustomer = []CustomerTotal{}
	for i, total := range totals {
		if total.requests > 0 {
			b.ByCustomer = append(b.ByCustomer, CustomerTotal{b.customers[i], total.requests, total.denied})
			b.Requests, b.Denied, b.From, b.To = b.Requests+total.requests, b.Denied+total.denied, first.Time(), (last + 1).Time()
		}
	}
	slices.SortFunc(b.ByCustomer, func(x, y CustomerTotal) int {
		return cmp.Or(cmp.Compare(y.Requests, x.Requests), cmp.Compare(x.Customer, y.Customer))
	})
	b.Customers, b.ByCustomer = len(b.ByCustomer), b.ByCustomer[:min(len(b.ByCustomer), listed)]
	return nil
}

// rows adds up the segments' counts of the customers whose index leaves that remainder.
func (b *Batch) rows(segments []segment, divisor, remainder int) ([]billing.Row, error) {
	cells := map[cell]counts{}
	for _, s := range segments {
		if err := b.spool.read(s.extent, func(at cell, c counts) {
			if at.customer()%divisor == remainder {
				cells[at] = cells[at].plus(c)
			}
		}); err != nil {
			return nil, err
		}
	}
	rows := make([]billing.Row, 0, len(cells))
	for _, at := range slices.Sorted(maps.Keys(cells)) {
		sample := usage.Sample{Slot: at.slot(), Requests: cells[at].requests, Denied: cells[at].denied}
		rows = append(rows, billing.Row{Customer: b.customers[at.customer()], Sample: sample})
	}
	return rows, nil
}

// Preview returns the final figures that Commit would change. It takes a few customers at a time, since a figure
// depends on all of one customer's counts.
func (b *Batch) Preview() (changes Changes, err error) {
	var records int64
	for _, s := range b.segments {
		records += s.extent.records
	}
	size := int64(b.config.PartSize)
	rounds := min(int((records+size-1)/size), len(b.customers))
	for round := range rounds {
		rows, err := b.rows(b.segments, rounds, round)
		if err != nil {
			return changes, err
		}
		changed, err := b.config.Ledger.PreviewIngest(b.config.Now(), rows)
		if err != nil {
			return changes, err
		}
		changes.add(changed)
	}
	return changes, nil
}

// Commit stores the counts under a new record, whose ID it sets. Each part is stored with the mark of the lines so
// far, so after a failure or a kill the same log adds just the rest. A log that adds nothing leaves no record, and
// can be ingested again once its ranges are bound.
func (b *Batch) Commit(record *billing.Ingest) (changes Changes, err error) {
	if b.Requests == 0 {
		return changes, nil
	}
	var counted []span
	for i, s := range b.segments {
		if last := len(counted) - 1; last >= 0 && counted[last].To == s.lines.From {
			counted[last].To = s.lines.To
		} else {
			counted = append(counted, s.lines)
		}
		s.end.Counted = counted
		part := billing.IngestPart{Head: b.head, Lines: s.total()}
		if part.Mark, err = json.Marshal(s.end); err != nil {
			return changes, err
		}
		if part.Rows, err = b.rows(b.segments[i:i+1], 1, 0); err != nil {
			return changes, err
		}
		changed, err := b.config.Ledger.AddIngestPart(b.config.Now(), record, part)
		if err != nil {
			return changes, err
		}
		changes.add(changed)
	}
	return changes, nil
}

// Changes is the final figures that an ingest changes.
type Changes struct {
	// First has at most 1,000 of them.
	First []billing.FigureChange
	index map[figureKey]int
}

type figureKey struct{ customer, period string }

// Count is how many there are in all.
func (c *Changes) Count() int { return len(c.index) }

// add takes a figure that several parts change for one change.
func (c *Changes) add(changes []billing.FigureChange) {
	if c.index == nil {
		c.index = map[figureKey]int{}
	}
	for _, change := range changes {
		key := figureKey{change.Customer, change.Period}
		switch at, known := c.index[key]; {
		case !known:
			if c.index[key] = len(c.index); len(c.First) < maxChanges {
				c.First = append(c.First, change)
			}
		case at < len(c.First):
			c.First[at].After = change.After
		}
	}
}
