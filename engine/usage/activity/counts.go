package activity

import (
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/record"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

func isNamed(part int) bool { return part%usage.PartCount < usage.GroupCount }

func countsTable(part int) usage.Table {
	if isNamed(part) {
		return namedCountsTable
	}
	return anonymousCountsTable
}

// loadCounts sets sum to one stored part of an hour.
func loadCounts(tx *tables.Tx, hour usage.Hour, part int, sum *usage.CountSum) error {
	sum.Reset()
	data, err := tx.Get(countsTable(part), tables.TimeKey(hour, part))
	if err != nil {
		return err
	}
	return sum.AddEncoded(data)
}

// addCounts adds to the stored hours. A part that outgrows its room keeps its busiest callers.
func (l *Log) addCounts(tx *tables.Tx, parts []usage.HourPart) error {
	var sum usage.CountSum
	for _, p := range parts {
		if err := loadCounts(tx, p.Hour, p.Part, &sum); err != nil {
			return err
		}
		if err := sum.AddEncoded(p.Encoded); err != nil {
			return err
		}
		counts, room := sum.Counts, usage.ShareOf(l.maxIdentities, usage.AnonymousParts)
		if isNamed(p.Part) {
			room = usage.ShareOf(usage.StoredIdentities, usage.GroupCount)
		} else if len(counts) > usage.StoredIdentities/usage.AnonymousParts {
			if err := tx.Put(crowdedTable, tables.TimeKey(p.Hour, 0), []byte{1}); err != nil {
				return err
			}
		}
		if len(counts) > room {
			sizes := histogram{}
			sizes.add(counts)
			counts = sizes.cutoff(room).apply(counts)
		}
		if err := tx.Put(countsTable(p.Part), tables.TimeKey(p.Hour, p.Part), usage.EncodeCounts(counts)); err != nil {
			return err
		}
	}
	return nil
}

// partReader reads parts of hours, in buffers that it uses again.
type partReader struct{ counted, refunded record.Workspace }

// read returns one part's counts less their refunds. They are good until the next call.
func (r *partReader) read(tx *tables.Tx, unstored *record.Unstored, hour usage.Hour, part int) ([]usage.Count, error) {
	for i, work := range [...]*record.Workspace{&r.counted, &r.refunded} {
		if err := loadCounts(tx, hour, part+i*usage.PartCount, &work.CountSum); err != nil {
			return nil, err
		}
		if err := unstored.AddCounts(hour, part+i*usage.PartCount, work); err != nil {
			return nil, err
		}
	}
	r.counted.Subtract(r.refunded.Counts)
	return r.counted.Counts, nil
}
