package counter

import "github.com/limiterd/limiterd/engine/limit"

// Entry is one limit's state for one caller, outside a Table: as a store in another process holds it, for one.
// Only the field of the limit's kind counts, and its zero value is fresh state.
type Entry struct {
	Now    int64 // the time of the store that it comes from, which the other fields are in
	Hits   []limit.Hit
	Bucket limit.BucketState
	Valve  limit.ValveState
	Total  int64 // of a quota's period
	Held   int64 // slots of a concurrency limit
}

// Replay sets the outcome of one charge of a request that the store has decided, and leaves the entry as the
// store left it. The request was made at now by the caller's clock, which need not agree with the store's.
func (e *Entry) Replay(now int64, r *Request, c *Charge) {
	c.At = e.Now
	algorithms[c.Limit.Kind].replay(e, now, r, c)
}

// Adjust applies a settlement's change of cost to the state of one of its charges.
func (e *Entry) Adjust(now int64, s *Settlement, c *Charge) {
	algorithms[c.Limit.Kind].adjust(e, now, s, c)
}

// Export copies a charge's state at a Unix time into e, and says whether the table has any.
func (t *Table) Export(now, wall int64, c *Charge, e *Entry) (found bool) {
	t.locateCharge(wall, c)
	s := &t.shards[c.work.shard]
	s.lock(now)
	defer s.mu.Unlock()
	return s.load(c, e)
}

// Mirror replaces a charge's state at a Unix time with an entry, moved to the table's own clock.
func (t *Table) Mirror(now, wall int64, c *Charge, e *Entry) {
	t.locateCharge(wall, c)
	t.update(now, wall, c, func(*shard) *Entry { return e })
}

// update replaces a located charge's state with the entry that next gives under the shard's lock. If that is new
// state and the table is full, it makes room and asks again. With no room to be had, it keeps nothing.
func (t *Table) update(now, wall int64, c *Charge, next func(*shard) *Entry) {
	s, kind, key := &t.shards[c.work.shard], c.Limit.Kind, c.work.key
	algorithm := algorithms[kind]
	for madeRoom := false; ; madeRoom = true {
		s.lock(now)
		e, stored := next(s), algorithm.entries(s).Has(key)
		fresh := algorithm.fresh(e)
		if !stored && !fresh && !madeRoom && !t.hasRoom(demandOf(key)) {
			s.mu.Unlock()
			if t.makeRoom(now, c, demand{}) {
				continue
			}
			return
		}
		if !fresh {
			if s.changes++; algorithm.store(s, wall, c, e) {
				t.count(kind, key, 1)
			}
		} else if stored {
			t.delete(s, kind, key)
		}
		s.mu.Unlock()
		return
	}
}

// load copies a located charge's state into e, whose list of hits it uses again.
func (s *shard) load(c *Charge, e *Entry) (found bool) {
	*e = Entry{Now: s.now, Hits: e.Hits[:0]}
	algorithm := algorithms[c.Limit.Kind]
	if found = algorithm.entries(s).Has(c.work.key); found {
		algorithm.load(s, c, e)
	}
	return found
}
