package activity

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/record"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// Network is the anonymous traffic of an IPv4 /24 or an IPv6 /48, its sessions' included.
type Network struct {
	Prefix netip.Prefix
	// Addresses is how many different ones called. For IPv6 it counts callers, which are /64s by default.
	Addresses        int
	Requests, Denied int64
}

func compareNetworks(a, b *Network) int {
	if a.Requests != b.Requests {
		return cmp.Compare(b.Requests, a.Requests)
	}
	return a.Prefix.Addr().Compare(b.Prefix.Addr())
}

// Networks lists up to limit networks over the hours from one up to another, busiest first. If after is not nil, the
// list starts after it.
//
// A week can hold 168 million counts, too many to gather in memory. But each stored part is sorted by address, so
// all parts are read side by side, through one range of addresses after another, and each range is ranked when it ends.
func (l *Log) Networks(ctx context.Context, from, end usage.Hour, after *Network, limit int) ([]Network, error) {
	top := &ranking[Network]{compare: compareNetworks, after: after, limit: limit}
	var parts partCursors
	liveHours, err := l.openLiveHours(&parts, from, end)
	if err != nil {
		return nil, err
	}
	err = l.db.View(func(tx *tables.Tx) error {
		if err := parts.openStored(tx, from, end, liveHours); err != nil {
			return err
		}
		if err := parts.rankIPv4(ctx, top); err != nil {
			return err
		}
		if err := parts.rankIPv6(ctx, top); err != nil {
			return err
		}
		parts.countIPv6Callers(top.sorted())
		return cmp.Or(parts.err(), ctx.Err())
	})
	return top.sorted(), err
}

// cursor stands on the next count of one part of one hour.
type cursor struct {
	usage.CountReader
	more bool
}

// at reports whether the cursor stands on a count of some kind.
func (c *cursor) at(kind identity.Kind) bool { return c.more && c.Identity.Kind == kind }

func (c *cursor) advance() { c.more = c.Next() }

// partCursors has, for each anonymous part, a cursor for each hour.
type partCursors [usage.AnonymousParts][]cursor

func (p *partCursors) open(part int, data []byte) {
	c := cursor{CountReader: usage.NewCountReader(data)}
	if c.advance(); c.at(identity.None) { // "other" is in no network
		c.advance()
	}
	p[part-usage.GroupCount] = append(p[part-usage.GroupCount], c)
}

func (p *partCursors) err() (err error) {
	for part := range p {
		for i := range p[part] {
			err = cmp.Or(err, p[part][i].Err())
		}
	}
	return err
}

// openLiveHours opens the hours in which this node has counts that are not yet stored. It copies them, so that the
// long ranking does not hold up a flush.
func (l *Log) openLiveHours(parts *partCursors, from, end usage.Hour) (hours []usage.Hour, err error) {
	err = l.db.ViewLive(func(tx *tables.Tx, unstored *record.Unstored) error {
		var reader partReader
		hours = slices.DeleteFunc(unstored.Hours(usage.GroupCount, usage.PartCount), func(hour usage.Hour) bool { return hour < from || hour >= end })
		for _, hour := range hours {
			for part := usage.GroupCount; part < usage.PartCount; part++ {
				counts, err := reader.read(tx, unstored, hour, part)
				if err != nil {
					return err
				}
				parts.open(part, usage.EncodeCounts(counts))
			}
		}
		return nil
	})
	return hours, err
}

// openStored opens the other hours where they lie, apart from the few parts that have refunds.
func (p *partCursors) openStored(tx *tables.Tx, from, end usage.Hour, skip []usage.Hour) error {
	hours, err := tables.PeriodsIn(tx, anonymousCountsTable, from, end)
	if err != nil {
		return err
	}
	for _, hour := range slices.DeleteFunc(hours, func(hour usage.Hour) bool { return slices.Contains(skip, hour) }) {
		var records [2 * usage.PartCount][]byte
		err := tx.Scan(anonymousCountsTable, tables.TimeKey(hour, 0), false, func(key, data []byte) bool {
			keyHour, part := tables.ParseTimeKey[usage.Hour](key)
			if keyHour == hour {
				records[part] = data
			}
			return keyHour == hour
		})
		for part := usage.GroupCount; part < usage.PartCount && err == nil; part++ {
			data := records[part]
			if refunds := records[usage.PartCount+part]; refunds != nil {
				data, err = withoutRefunds(data, refunds)
			}
			if len(data) > 0 {
				p.open(part, data)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func withoutRefunds(counts, refunds []byte) ([]byte, error) {
	var sum, refunded usage.CountSum
	err := cmp.Or(sum.AddEncoded(counts), refunded.AddEncoded(refunds))
	sum.Subtract(refunded.Counts)
	return usage.EncodeCounts(sum.Counts), err
}
