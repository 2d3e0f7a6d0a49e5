package counter

import "github.com/limiterd/limiterd/engine/limit"

// NewValve makes a safety valve, which is pinned, on the state of that name.
func NewValve(name string, valve limit.Valve) *Limit {
	return &Limit{Name: name, State: stateOf("valve " + name), Kind: Valve, Valve: valve, Pinned: true}
}

type valves struct{}

func (valves) name() string              { return "valve" }
func (valves) size(*Limit) int64         { return 0 }
func (valves) entries(s *shard) entrySet { return &s.valves }

func (valves) assess(s *shard, r *Request, c *Charge) {
	state := copyOf(&s.valves, c)
	c.Outcome = c.Limit.Valve.Offer(&state, c.Limit.CostOf(r.Cost), !r.Peek, s.now)
}

func (valves) commit(s *shard, r *Request, c *Charge, _ bool) bool {
	state, added := s.valves.Put(c.work.key)
	c.Limit.Valve.Offer(state, c.Limit.CostOf(r.Cost), true, s.now)
	s.changes++
	return added
}

func (valves) share(*shard, uint64) float64 { return 1 }

func (valves) sweep(s *shard, _ []Slowdown, dropped func(uint64)) {
	sweepEntries(&s.valves, func(state *limit.ValveState) bool { return state.Idle(s.now) }, dropped)
}

func (valves) load(s *shard, c *Charge, e *Entry) { e.Valve = *s.valves.Get(c.work.key) }

func (valves) store(s *shard, _ int64, c *Charge, e *Entry) bool {
	state, added := s.valves.Put(c.work.key)
	*state = e.Valve
	state.At += s.now - e.Now
	state.Until += s.now - e.Now
	return added
}

func (valves) fresh(e *Entry) bool { return e.Valve.Idle(e.Now) }

func (valves) replay(e *Entry, _ int64, r *Request, c *Charge) {
	c.Outcome = c.Limit.Valve.Offer(&e.Valve, c.Limit.CostOf(r.Cost), !r.Peek, e.Now)
}

// adjust does nothing: a valve watches what is offered, not what it comes to cost.
func (valves) adjust(*Entry, int64, *Settlement, *Charge) {}

// A valve in a snapshot is: key, at, drained, until, tokens|seconds.
func (valves) write(dst []byte, s *shard) []byte {
	for key, v := range s.valves.All() {
		dst = appendWords(dst, key, uint64(v.At), v.Drained, uint64(v.Until), join(v.Threshold.Tokens, v.Threshold.Seconds))
	}
	return dst
}

func (valves) read(in *words, s *shard, n uint64) {
	readEntries(in, &s.valves, n, func(v *limit.ValveState) bool {
		v.At, v.Drained, v.Until, v.Threshold = int64(in.next()), in.next(), int64(in.next()), in.rate()
		return v.At >= 0 && v.Drained <= uint64(v.Threshold.Tokens)*limit.ValveDepth
	})
}
