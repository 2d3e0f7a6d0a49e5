package counter

import (
	"fmt"

	"github.com/limiterd/limiterd/engine/limit"
)

// NewWindow makes a rolling window on the state of that name. Another length is other state.
func NewWindow(name string, window limit.Window) *Limit {
	return &Limit{Name: name, State: stateOf(fmt.Sprint("window ", window.Seconds, " ", name)), Kind: Window, Window: window}
}

type windows struct{}

func (windows) name() string              { return "window" }
func (windows) size(l *Limit) int64       { return l.Window.Count }
func (windows) entries(s *shard) entrySet { return &s.windows }

func (windows) assess(s *shard, r *Request, c *Charge) {
	var live []limit.Hit
	var used int64
	l := c.Limit
	c.work.tick = l.Window.Tick(s.now)
	e := s.windows.Get(c.work.key)
	if c.work.stored = e != nil; c.work.stored {
		live, used = limit.Forget(s.windows.hits.of(e), e.used(), c.work.tick)
		c.work.lastSize = int64(e.count)
	}
	c.Outcome = l.Window.Assess(live, used, l.CostOf(r.Cost), !r.Peek, s.now, c.work.tick)
}

func (windows) commit(s *shard, r *Request, c *Charge, spend bool) bool {
	if !spend && (!c.work.stored || c.work.lastSize == c.Limit.Window.Count) {
		return false
	}
	e, added := s.windows.under(c.work.key, c.Limit.Window)
	if spend {
		s.windows.hits.add(e, c.work.tick, c.Limit.CostOf(r.Cost))
	}
	s.changes++
	return added
}

func (windows) share(s *shard, key uint64) float64 {
	e := s.windows.Get(key)
	return float64(s.windows.use(e, s.now)) / float64(max(e.count, 1))
}

func (windows) sweep(s *shard, _ []Slowdown, dropped func(uint64)) {
	w := &s.windows
	w.DeleteFunc(func(key uint64, e *windowEntry) bool {
		if w.use(e, s.now) > 0 {
			return false
		}
		w.hits.release(e)
		dropped(key)
		return true
	})
	w.hits.compact(&w.Flat)
}

func (windows) load(s *shard, c *Charge, e *Entry) {
	e.Hits = append(e.Hits, s.windows.hits.of(s.windows.Get(c.work.key))...)
}

func (windows) store(s *shard, _ int64, c *Charge, e *Entry) bool {
	var buffer [limit.MaxHits]limit.Hit
	window := c.Limit.Window
	ticks := uint32(window.Tick(s.now) - window.Tick(e.Now))
	for i, hit := range e.Hits {
		buffer[i] = limit.Hit{Tick: hit.Tick + ticks, Count: hit.Count}
	}
	stored, added := s.windows.under(c.work.key, window)
	s.windows.hits.set(stored, buffer[:len(e.Hits)], limit.Sum(e.Hits))
	return added
}

func (windows) fresh(e *Entry) bool { return len(e.Hits) == 0 }

func (windows) replay(e *Entry, _ int64, r *Request, c *Charge) {
	cost := c.Limit.CostOf(r.Cost)
	used, tick := e.forgetOldHits(c.Limit.Window)
	if c.Outcome = c.Limit.Window.Assess(e.Hits, used, cost, !r.Peek, e.Now, tick); c.Fits && r.Allowed && !r.Peek {
		e.Hits = limit.Add(e.Hits, cost, tick)
	}
}

// adjust counts a higher cost from now, so that a request that outlasts its window still pays for what it used.
func (windows) adjust(e *Entry, _ int64, s *Settlement, c *Charge) {
	used, tick := e.forgetOldHits(c.Limit.Window)
	if s.Change < 0 {
		e.Hits = limit.Refund(e.Hits, -s.Change, c.Limit.Window.Tick(c.At))
	} else if more := min(s.Change, limit.MaxUse-used); more > 0 {
		e.Hits = limit.Add(e.Hits, more, tick)
	}
}

func (e *Entry) forgetOldHits(w limit.Window) (used, tick int64) {
	tick = w.Tick(e.Now)
	live, used := limit.Forget(e.Hits, limit.Sum(e.Hits), tick)
	e.Hits = append(e.Hits[:0], live...)
	return used, tick
}

// A window in a snapshot is: key, count|shape, then tick|count for each hit.
func (windows) write(dst []byte, s *shard) []byte {
	for key, e := range s.windows.All() {
		dst = appendWords(dst, key, join(e.count, e.shape))
		for _, hit := range s.windows.hits.of(e) {
			dst = appendWords(dst, join(hit.Tick, hit.Count))
		}
	}
	return dst
}

func (windows) read(in *words, s *shard, n uint64) {
	var buffer [limit.MaxHits]limit.Hit
	readEntries(in, &s.windows.Flat, n, func(e *windowEntry) bool {
		e.count, e.shape = split(in.next())
		if e.hitCount() < 1 || e.hitCount() > limit.MaxHits || e.window().Seconds == 0 {
			return false
		}
		hits := buffer[:e.hitCount()]
		e.shape -= uint32(len(hits))
		for i := range hits {
			hits[i].Tick, hits[i].Count = split(in.next())
		}
		s.windows.hits.set(e, hits, limit.Sum(hits))
		return limit.Sum(hits) <= limit.MaxUse
	})
}
