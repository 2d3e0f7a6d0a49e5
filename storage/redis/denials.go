package redis

import (
	"hash/maphash"
	"maps"
	"sync"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/limit"
)

const (
	denialShards    = 64
	denialsPerShard = 4096
	// denialLife is short enough that a refund or a reset at another node shows within a second.
	denialLife = limit.Second / 2
)

// denials remembers what Redis has denied, so that the caller's further tries need no round trip. It keeps only
// denials of a cost of 1: nobody can spend until their wait is over, so their numbers stay exact.
type denials struct {
	seed   maphash.Seed
	shards [denialShards]denialShard
}

type denialShard struct {
	mu      sync.Mutex
	entries map[stateID]denial
}

type denial struct {
	limit    *counter.Limit // an edit makes another, and so voids the denial
	at       int64
	serverAt int64 // the same moment, by the clock of Redis
	limit.Outcome
}

func (d denial) over(now int64) bool { return now-d.at >= min(d.Wait, denialLife) }

func (d *denials) lock(id stateID) *denialShard {
	s := &d.shards[maphash.Comparable(d.seed, id.Key.Lo^id.Key.Hi)%denialShards]
	s.mu.Lock()
	return s
}

func (d *denials) remember(now int64, r *counter.Request, c *counter.Charge) {
	if c.Limit.CostOf(r.Cost) != 1 || c.Limit.Kind == counter.Concurrency {
		return
	}
	id := stateOf(c, r.Wall)
	s := d.lock(id)
	defer s.mu.Unlock()
	if s.entries == nil {
		s.entries = map[stateID]denial{}
	}
	if len(s.entries) < denialsPerShard {
		s.entries[id] = denial{limit: c.Limit, at: now, serverAt: c.At, Outcome: c.Outcome}
	}
}

// recall sets the outcome of a charge that is known to deny, and says whether it is.
func (d *denials) recall(now int64, r *counter.Request, c *counter.Charge) bool {
	id := stateOf(c, r.Wall)
	s := d.lock(id)
	known := s.entries[id]
	s.mu.Unlock()
	if known.limit != c.Limit || c.Limit.CostOf(r.Cost) != 1 || known.over(now) {
		return false
	}
	if c.Outcome, c.At = known.Outcome, known.serverAt; c.Wait != limit.Never {
		c.Wait -= max(now-known.at, 0)
	}
	return true
}

func (d *denials) forget(id stateID) {
	s := d.lock(id)
	defer s.mu.Unlock()
	delete(s.entries, id)
}

// sweep frees what is over in some shards.
func (d *denials) sweep(now int64, turn int) {
	const shardsPerTurn = 16
	for i := range shardsPerTurn {
		s := &d.shards[(turn*shardsPerTurn+i)%denialShards]
		s.mu.Lock()
		if maps.DeleteFunc(s.entries, func(_ stateID, known denial) bool { return known.over(now) }); len(s.entries) == 0 {
			s.entries = nil
		}
		s.mu.Unlock()
	}
}

// decideFromCache decides a request from what the node knows, if Redis could give no other answer: every limit that
// may deny it is known to, or it meets none but a valve that is far from tripping. A limit that had room may have none
// by now, and then its name, its wait or its site would be the answer.
func (s *Counters) decideFromCache(now int64, r *counter.Request) bool {
	charges, needsRedis, tripped := r.Charges, hasTicket(r), false
	if hasValve(r) {
		farFromTrip := s.valves.assessLocally(now, r.Cost, &charges[0]) || r.Peek && len(charges) == 1
		charges, needsRedis, tripped = charges[1:], needsRedis || !farFromTrip, charges[0].Wait > 0
		if !farFromTrip && !tripped {
			return false // this request may trip it, and so switch on the tier's bucket
		}
	}
	var deniedAt int64
	r.Allowed = true
	for i := range charges {
		switch c := &charges[i]; {
		case c.Limit.WhileTripped && !tripped:
			c.Outcome, c.Dormant = limit.Outcome{}, true
		case r.Peek:
			return false // it wants every limit's numbers
		case c.Limit.Shadow || c.Limit.CountOnly:
			c.Outcome, c.Dormant, needsRedis = limit.Outcome{Fits: true}, false, true
		// The waits of two answers are off by the difference in their delays, which could break a tie between them.
		case s.denials.recall(now, r, c) && (r.Allowed || c.At == deniedAt):
			c.Dormant, r.Allowed, deniedAt = false, false, c.At
		default:
			return false
		}
	}
	if r.Allowed && needsRedis {
		return false
	}
	if hasValve(r) && !r.Peek {
		s.valves.addUnsent(r)
	}
	return true
}
