package counter

import (
	"math/bits"

	"github.com/limiterd/limiterd/engine/limit"
)

// windowEntry is one caller's rolling window, in 16 bytes. It remembers the limit that it last met, so that
// sweeping and eviction need no policy.
type windowEntry struct {
	// head is the only hit. With more hits, Tick is where they start in the hitStore and Count is their sum.
	head  [1]limit.Hit
	count uint32
	shape uint32 // the window's seconds, above hitBits for the number of hits
}

const hitBits = 7

func (e *windowEntry) window() limit.Window {
	return limit.Window{Count: int64(e.count), Seconds: int64(e.shape >> hitBits)}
}

func (e *windowEntry) hitCount() int { return int(e.shape & (1<<hitBits - 1)) }

func (e *windowEntry) used() int64 { return int64(e.head[0].Count) }

// windowSet is a shard's windows, with their hits.
type windowSet struct {
	Flat[uint64, windowEntry]
	hits hitStore
}

// under finds or adds an entry, and notes the limit that it now meets.
func (w *windowSet) under(key uint64, window limit.Window) (e *windowEntry, added bool) {
	if e, added = w.Put(key); added {
		e.shape = uint32(window.Seconds) << hitBits
	}
	e.count = uint32(window.Count)
	return e, added
}

// Delete removes a window that is there, and its hits.
func (w *windowSet) Delete(key uint64) {
	w.hits.release(w.Get(key))
	w.Flat.Delete(key)
}

func (w *windowSet) use(e *windowEntry, now int64) int64 {
	_, used := limit.Forget(w.hits.of(e), e.used(), e.window().Tick(now))
	return used
}

// hitStore holds the hits of windows that have more than one, in cells of 4, 8, 16, 32 or 64.
type hitStore struct {
	hits []limit.Hit
	free [5]uint32 // for each size, 1 + the start of a free cell, whose first Tick links to the next
	idle uint32    // hits in free cells
}

func cellClass(hitCount int) int { return bits.Len(uint(hitCount-1) >> 2) }

func (s *hitStore) of(e *windowEntry) []limit.Hit {
	n := e.hitCount()
	if n <= 1 {
		return e.head[:n]
	}
	return s.hits[e.head[0].Tick:][:n]
}

// add counts a cost in tick, and drops the hits that tick has forgotten.
func (s *hitStore) add(e *windowEntry, tick, cost int64) {
	hits := s.of(e)
	live, used := limit.Forget(hits, e.used(), tick)
	if n := len(hits); n > 0 && n == len(live) && hits[n-1].Tick == uint32(tick) {
		hits[n-1].Count += uint32(cost)
		e.head[0].Count = uint32(used + cost)
		return
	}
	var buffer [limit.MaxHits]limit.Hit
	s.set(e, limit.Add(append(buffer[:0], live...), cost, tick), used+cost)
}

// set replaces an entry's hits with a list of one or more that lies outside the store.
func (s *hitStore) set(e *windowEntry, hits []limit.Hit, used int64) {
	s.release(e)
	e.shape |= uint32(len(hits))
	if len(hits) == 1 {
		e.head[0] = hits[0]
		return
	}
	e.head[0] = limit.Hit{Tick: s.allocate(cellClass(len(hits))), Count: uint32(used)}
	copy(s.of(e), hits)
}

func (s *hitStore) allocate(class int) uint32 {
	if s.free[class] == 0 {
		s.hits = append(s.hits, make([]limit.Hit, 4<<class)...)
		return uint32(len(s.hits) - 4<<class)
	}
	start := s.free[class] - 1
	s.free[class] = s.hits[start].Tick
	s.idle -= 4 << class
	return start
}

// release leaves an entry with no hits.
func (s *hitStore) release(e *windowEntry) {
	if n := e.hitCount(); n > 1 {
		class, start := cellClass(n), e.head[0].Tick
		s.hits[start].Tick, s.free[class] = s.free[class], start+1
		s.idle += 4 << class
	}
	e.head[0] = limit.Hit{}
	e.shape &^= 1<<hitBits - 1
}

// compact gives memory back once a third of the store is free cells.
func (s *hitStore) compact(windows *Flat[uint64, windowEntry]) {
	if int(s.idle)*3 <= len(s.hits) {
		return
	}
	packed := hitStore{hits: make([]limit.Hit, 0, len(s.hits)-int(s.idle))}
	for _, e := range windows.All() {
		if hits := s.of(e); len(hits) > 1 {
			e.head[0].Tick = packed.allocate(cellClass(len(hits)))
			copy(packed.of(e), hits)
		}
	}
	*s = packed
}
