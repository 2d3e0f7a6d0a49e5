package usage

import (
	"cmp"
	"slices"

	"github.com/limiterd/limiterd/engine/identity"
)

// exactIdentities is how many addresses and sessions a finished hour keeps.
const exactIdentities = 1_000_000

func (b *book) loadCounts(hour Hour, part int, sum *countSum) error {
	b.pacer.Pause()
	sum.reset()
	data, err := b.tx.Get(countsTable(part), timeKey(hour, part))
	if err != nil {
		return err
	}
	return sum.addEncoded(data)
}

// addCounts adds to the stored hours. A part keeps up to room addresses and sessions until its hour is trimmed.
func (b *book) addCounts(parts []HourPart, room int) error {
	room = max(room, shareOf(exactIdentities))
	var sum countSum
	for _, p := range parts {
		if err := b.loadCounts(p.Hour, p.Part, &sum); err != nil {
			return err
		}
		if err := sum.addEncoded(p.Encoded); err != nil {
			return err
		}
		counts := sum.counts
		if p.Part >= groupCount && len(counts) > exactIdentities/anonymousParts {
			if err := b.put(crowdedTable, timeKey(p.Hour, 0), []byte{1}); err != nil {
				return err
			}
			if len(counts) > room {
				b.pacer.Pause()
				sizes := histogram{}
				sizes.add(counts)
				counts = sizes.cutoff(room).apply(counts)
			}
		}
		if err := b.put(countsTable(p.Part), timeKey(p.Hour, p.Part), encodeCounts(counts)); err != nil {
			return err
		}
	}
	return nil
}

// counts gathers one part of an hour into work.counts.
func (s *snapshot) counts(hour Hour, part int, work *workspace) error {
	if err := s.loadCounts(hour, part, &work.countSum); err != nil {
		return err
	}
	for _, p := range s.waiting.Counts {
		if p.Hour == hour && p.Part == part {
			if err := work.addEncoded(p.Encoded); err != nil {
				return err
			}
		}
	}
	s.recorder.peekCounts(hour, part, work)
	return nil
}

// CompareBusiest orders counts by requests, most first, and then by identity.
func CompareBusiest(a, b *Count) int {
	if a.Requests != b.Requests {
		return cmp.Compare(b.Requests, a.Requests)
	}
	return compareIDs(&a.Identity, &b.Identity)
}

// Busiest lists up to limit of an hour's counts, busiest first, "other" among them. If after is not nil, the list
// starts after it.
func (l *Ledger) Busiest(hour Hour, after *Count, limit int) ([]Count, error) {
	top := ranking{after: after, limit: limit}
	other := Count{Source: identity.IP}
	err := l.viewAll(func(s *snapshot) error {
		var work workspace
		for part := range partCount {
			if err := s.counts(hour, part, &work); err != nil {
				return err
			}
			for i := range work.counts {
				if c := &work.counts[i]; c.Other() {
					other.add(c)
				} else {
					top.offer(c)
				}
			}
		}
		return nil
	})
	if other.Requests > 0 {
		top.offer(&other)
	}
	top.cut()
	return top.counts, err
}

// ranking keeps the busiest of the counts that it is offered.
type ranking struct {
	after  *Count
	limit  int
	counts []Count
	least  *Count // of the best so far, once there are enough
}

func (r *ranking) offer(c *Count) {
	if r.least != nil && CompareBusiest(c, r.least) > 0 || r.after != nil && CompareBusiest(c, r.after) <= 0 {
		return
	}
	if r.counts = append(r.counts, *c); len(r.counts)/2 > r.limit {
		r.cut()
	}
}

func (r *ranking) cut() {
	slices.SortFunc(r.counts, func(a, b Count) int { return CompareBusiest(&a, &b) })
	if len(r.counts) > r.limit {
		r.least, r.counts = new(r.counts[r.limit]), r.counts[:r.limit]
	}
}

// HourCount is a count with its hour.
type HourCount struct {
	Hour Hour
	Count
}

// History lists one identity's counts from one hour up to another, oldest first, at most limit of them and
// without the idle hours. The zero identity is "other".
func (l *Ledger) History(id identity.ID, from, end Hour, limit int) (history []HourCount, err error) {
	firstPart, endPart := partOf(&id), partOf(&id)+1
	if id.Kind == identity.None {
		firstPart, endPart = groupCount, partCount
	}
	hours, err := l.hoursOf(firstPart, endPart, from, end)
	var work workspace
	for _, hour := range hours {
		if err != nil || len(history) >= limit {
			break
		}
		total := Count{Identity: id}
		// Each hour is read by itself, so that a long list does not hold up a flush.
		err = l.viewAll(func(s *snapshot) error {
			for part := firstPart; part < endPart; part++ {
				if err := s.counts(hour, part, &work); err != nil {
					return err
				}
				if at, found := slices.BinarySearchFunc(work.counts, total, byIdentity); found {
					total.add(&work.counts[at])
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

// hoursOf lists the hours in which some parts of one table may have counts.
func (l *Ledger) hoursOf(firstPart, endPart int, from, end Hour) (hours []Hour, err error) {
	err = l.viewAll(func(s *snapshot) (err error) {
		hours, err = periodsIn(s.book, countsTable(firstPart), from, end)
		for _, p := range s.waiting.Counts {
			hours = append(hours, p.Hour)
		}
		for part := firstPart; part < endPart; part++ {
			hours = s.recorder.appendHours(hours, part)
		}
		return err
	})
	slices.Sort(hours)
	return slices.DeleteFunc(slices.Compact(hours), func(hour Hour) bool { return hour < from || hour >= end }), err
}
