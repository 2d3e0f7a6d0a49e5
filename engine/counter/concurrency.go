package counter

import (
	"slices"

	"github.com/limiterd/limiterd/engine/limit"
)

// NewConcurrency makes a cap on unsettled requests, on the state of that name.
func NewConcurrency(name string, c limit.Concurrency) *Limit {
	return &Limit{Name: name, State: stateOf("concurrency " + name), Kind: Concurrency, Concurrency: c, PerRequest: true}
}

// concurrency keeps slots, which lapse by themselves. A ticket frees or renews its own: see tickets.go.
type concurrency struct{}

func (concurrency) name() string              { return "concurrency" }
func (concurrency) size(l *Limit) int64       { return l.Concurrency.Max }
func (concurrency) entries(s *shard) entrySet { return &s.slots }

func (concurrency) assess(s *shard, r *Request, c *Charge) {
	c.Outcome = c.Limit.Concurrency.Assess(copyOf(&s.slots, c).Held(s.now), !r.Peek)
}

func (concurrency) commit(s *shard, r *Request, c *Charge, spend bool) bool {
	if !spend {
		return false
	}
	slots, added := s.slots.Put(c.work.key)
	slots.Take(s.now, s.now+r.Ticket.Lifetime)
	s.changes++
	return added
}

// share keeps every slot from eviction. The bound on tickets bounds them.
func (concurrency) share(s *shard, key uint64) float64 { return float64(s.slots.Get(key).Held(s.now)) }

func (concurrency) sweep(s *shard, _ []Slowdown, dropped func(uint64)) {
	sweepEntries(&s.slots, func(slots *limit.Slots) bool { return slots.Held(s.now) == 0 }, dropped)
}

func (concurrency) load(s *shard, c *Charge, e *Entry) { e.Held = s.slots.Get(c.work.key).Held(s.now) }

// store does nothing: a number of slots cannot say when each ends.
func (concurrency) store(*shard, int64, *Charge, *Entry) bool { return false }

func (concurrency) fresh(e *Entry) bool { return e.Held == 0 }

func (concurrency) replay(e *Entry, _ int64, r *Request, c *Charge) {
	if c.Outcome = c.Limit.Concurrency.Assess(e.Held, !r.Peek); r.Allowed {
		e.Held = c.Used
	}
}

// adjust does nothing: a request takes one slot, whatever it costs.
func (concurrency) adjust(*Entry, int64, *Settlement, *Charge) {}

// Slots in a snapshot are: key, their number, then when each lapses.
func (concurrency) write(dst []byte, s *shard) []byte {
	for key, slots := range s.slots.All() {
		dst = appendWords(dst, key, uint64(len(*slots)))
		for _, lapses := range *slots {
			dst = appendWords(dst, uint64(lapses))
		}
	}
	return dst
}

func (concurrency) read(in *words, s *shard, n uint64) {
	readEntries(in, &s.slots, n, func(slots *limit.Slots) bool {
		for left := in.next(); left > 0 && !in.damaged; left-- {
			*slots = append(*slots, int64(in.next()))
		}
		return slices.IsSorted(*slots)
	})
}
