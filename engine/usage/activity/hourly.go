package activity

import (
	"slices"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/record"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// Busiest lists up to limit of an hour's counts, busiest first, "other" among them. If after is not nil, the list
// starts after it.
func (l *Log) Busiest(hour usage.Hour, after *usage.Count, limit int) ([]usage.Count, error) {
	top := ranking[usage.Count]{compare: usage.CompareBusiest, after: after, limit: limit}
	var other usage.Count
	err := l.db.ViewLive(func(tx *tables.Tx, unstored *record.Unstored) error {
		var reader partReader
		for part := range usage.PartCount {
			counts, err := reader.read(tx, unstored, hour, part)
			if err != nil {
				return err
			}
			for i := range counts {
				if c := &counts[i]; c.Other() {
					other.Add(c)
				} else {
					top.offer(c)
				}
			}
		}
		return nil
	})
	if other.Source = identity.IP; other.Requests > 0 {
		top.offer(&other)
	}
	return top.sorted(), err
}

// HourCount is a count with its hour.
type HourCount struct {
	Hour usage.Hour
	usage.Count
}

// History lists one identity's counts from one hour up to another, oldest first, at most limit of them and
// without the idle hours. The zero identity is "other".
func (l *Log) History(id identity.ID, from, end usage.Hour, limit int) (history []HourCount, err error) {
	firstPart, endPart := usage.PartOf(&id), usage.PartOf(&id)+1
	if id.Kind == identity.None {
		firstPart, endPart = 0, usage.PartCount
	}
	hours, err := l.hoursOf(firstPart, endPart, from, end)
	var reader partReader
	for _, hour := range hours {
		if err != nil || len(history) >= limit {
			break
		}
		total := usage.Count{Identity: id}
		// Each hour is read by itself, so that a long list does not hold up a flush.
		err = l.db.ViewLive(func(tx *tables.Tx, unstored *record.Unstored) error {
			for part := firstPart; part < endPart; part++ {
				counts, err := reader.read(tx, unstored, hour, part)
				if err != nil {
					return err
				}
				if at, found := slices.BinarySearchFunc(counts, total, usage.ByIdentity); found {
					total.Add(&counts[at])
				}
			}
			return nil
		})
		if total.Requests > 0 {
			history = append(history, HourCount{hour, total})
		}
	}
	return history, err
}

// hoursOf lists the hours, from one up to another, in which some parts may have counts.
func (l *Log) hoursOf(firstPart, endPart int, from, end usage.Hour) (hours []usage.Hour, err error) {
	err = l.db.ViewLive(func(tx *tables.Tx, unstored *record.Unstored) error {
		hours = unstored.Hours(firstPart, endPart)
		for _, table := range slices.Compact([]usage.Table{countsTable(firstPart), countsTable(endPart - 1)}) {
			stored, err := tables.PeriodsIn(tx, table, from, end)
			if hours = append(hours, stored...); err != nil {
				return err
			}
		}
		return nil
	})
	slices.Sort(hours)
	return slices.DeleteFunc(slices.Compact(hours), func(hour usage.Hour) bool { return hour < from || hour >= end }), err
}
