package counter

import "sync/atomic"

// occupancy counts a table's entries. Each ticket is one too.
type occupancy struct {
	entries atomic.Int64
	keyed   atomic.Int64
	// keptQuotas are customers' and publishers'. They stay for a whole period, so they are left out of the capacity:
	// otherwise they could crowd out every other caller for a month.
	keptQuotas atomic.Int64
	evicted    atomic.Int64
}

// Len counts the entries.
func (o *occupancy) Len() int { return int(o.entries.Load()) }

// Keyed counts the entries that are of keys.
func (o *occupancy) Keyed() int { return int(o.keyed.Load()) }

// Evicted counts the entries that have gone to make room.
func (o *occupancy) Evicted() int64 { return o.evicted.Load() }

func (o *occupancy) count(kind Kind, key uint64, change int64) {
	o.entries.Add(change)
	if key&keyedBit != 0 {
		o.keyed.Add(change)
	} else if kind == Quota && key&pinnedBit != 0 {
		o.keptQuotas.Add(change)
	}
}

// demand is room for some new entries, of which some are keyed.
type demand struct{ entries, keyed int64 }

// demandOf is the room that an entry needs. A pinned one is admitted without any.
func demandOf(key uint64) demand {
	switch {
	case key&pinnedBit != 0:
		return demand{}
	case key&keyedBit != 0:
		return demand{entries: 1, keyed: 1}
	default:
		return demand{entries: 1}
	}
}

func (d demand) plus(more demand) demand {
	return demand{d.entries + more.entries, d.keyed + more.keyed}
}

// quarter is the most that keyed entries may take, and the most that tickets may.
func (t *Table) quarter() int64 { return max(t.capacity/4, 1) }

func (t *Table) hasRoom(d demand) bool {
	return d.entries == 0 || t.hasKeyedRoom(d) && t.entries.Load()-t.keptQuotas.Load()+d.entries <= t.capacity
}

func (t *Table) hasKeyedRoom(d demand) bool {
	return d.keyed == 0 || t.keyed.Load()+d.keyed <= t.quarter()
}

// findRoom evicts an entry for each that an assessed request would add and that does not fit. Where nothing may go,
// it moves a key's charge to its fallback, and a caller's to the allowance that newcomers share.
func (t *Table) findRoom(now int64, r *Request) {
	var promised demand
	for i := range r.Charges {
		switch c := &r.Charges[i]; {
		case !c.needsRoom():
		case t.makeRoom(now, c, promised):
			promised = promised.plus(demandOf(c.work.key))
		default:
			c.Key, c.Fallback = c.Fallback, Key{}
			t.locateCharge(r.Wall, c)
		}
	}
}

// makeRoom sees that a located charge's entry fits beside those that are promised, and says whether it could.
func (t *Table) makeRoom(now int64, c *Charge, promised demand) bool {
	own := demandOf(c.work.key)
	needed := promised.plus(own)
	return t.hasRoom(needed) || t.evict(now, int(c.work.shard), own.keyed > 0 && !t.hasKeyedRoom(needed))
}
