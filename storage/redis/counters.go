package redis

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"github.com/limiterd/limiterd/engine/counter"
)

// CountersConfig is what Counters is made of.
type CountersConfig struct {
	Address Address
	// Timeout is how long a decision waits for Redis.
	Timeout time.Duration
	// Table is the node's own counters. It is kept like Redis for the callers that the node sees, and decides while Redis is away.
	Table *counter.Table
	// Now is the clock that Charge is called with. Nodes need not agree on it: limits run by the clock of Redis.
	Now func() int64
	// Changed is told why the node starts to decide alone, and nil when it shares again. It must not block.
	Changed func(cause error)
}

// Counters is limit state that all nodes share. It implements counter.Counters.
type Counters struct {
	table *counter.Table
	now   func() int64

	link     link
	health   health
	pipeline pipeline
	denials  denials
	valves   valves
	calls    sync.Pool

	lastReset string // only Sync touches these
	turn      int
}

// NewCounters makes counters that decide alone until Sync or Run has reached Redis.
func NewCounters(config CountersConfig) *Counters {
	s := &Counters{
		table:   config.Table,
		now:     config.Now,
		link:    link{address: config.Address},
		health:  health{changed: config.Changed},
		denials: denials{seed: maphash.MakeSeed()},
		valves:  valves{known: map[stateID]*valve{}},
		calls:   sync.Pool{New: func() any { return &call{done: make(chan struct{}, 1)} }},
	}
	s.pipeline = pipeline{link: &s.link, timeout: config.Timeout, health: &s.health, local: s.table, seen: s.learn}
	return s
}

// Charge decides the requests in at most one round trip.
func (s *Counters) Charge(now int64, requests []counter.Request) {
	if s.health.degraded() {
		s.table.Charge(now, requests)
		return
	}
	c := s.calls.Get().(*call)
	c.now, c.requests = now, c.requests[:0]
	for i := range requests {
		switch r := &requests[i]; {
		case len(r.Charges) == 0:
			r.Allowed = true
		case s.foresee(now, r):
		case hasValve(r) && !r.Peek:
			c.requests = s.valves.depart(c.requests, r)
		default:
			c.requests = append(c.requests, r)
		}
	}
	if len(c.requests) > 0 {
		s.decide(c)
	}
	s.calls.Put(c)
}

func (s *Counters) decide(c *call) {
	s.pipeline.decide(c)
	s.valves.arrive(c.requests)
}

// foresee decides a request from what the node knows, if that is enough: one of its limits is known to deny it,
// or it meets none but a valve that is far from tripping.
func (s *Counters) foresee(now int64, r *counter.Request) bool {
	charges, calm, tripped := r.Charges, true, false
	if hasValve(r) {
		calm = s.valves.judge(now, r.Cost, &charges[0]) || r.Peek && len(charges) == 1
		charges, tripped = charges[1:], charges[0].Wait > 0
	}
	r.Allowed = true
	for i := range charges {
		c := &charges[i]
		if c.Dormant = c.Limit.WhileTripped && !tripped; c.Dormant {
			continue
		}
		if r.Peek {
			return false // it wants every limit's numbers
		}
		c.Outcome = s.denials.recall(now, r.Cost, c)
		calm, r.Allowed = false, r.Allowed && !c.Denies()
	}
	if r.Allowed && !calm {
		return false
	}
	if hasValve(r) && !r.Peek {
		s.valves.hold(r)
	}
	return true
}

func (s *Counters) learn(now int64, r *counter.Request, c *counter.Charge, e *counter.Entry) {
	s.table.Mirror(now, r.Wall, c, e)
	if c.Limit.Kind == counter.Valve {
		s.valves.learn(now, c, e)
	} else if c.Denies() && !r.Peek {
		s.denials.remember(now, r.Cost, c)
	}
}

// Err says why the node decides alone, and is nil while it shares.
func (s *Counters) Err() error { return s.health.err() }

// Sync exchanges news with the other nodes once, and resumes the sharing if Redis is back. Call it before anything
// else, and then leave it to Run.
func (s *Counters) Sync(ctx context.Context) error {
	s.turn++
	s.denials.sweep(s.now(), s.turn)
	err := s.link.use(ctx, func(ctx context.Context, client rueidis.Client) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if err := s.hearResets(ctx, client); err != nil {
			return err
		}
		if s.health.degraded() {
			timeout := s.pipeline.timeout
			if s.turn == 1 {
				timeout = time.Second // a process that is starting is slow itself, and has connections to make
			}
			if err := probe(ctx, client, timeout); err != nil {
				return err
			}
			s.forget(nil) // a replica that took over may lack what was denied
			s.health.set(nil)
		}
		return s.valves.sync(ctx, client, s.now(), s.turn, func(requests []*counter.Request) {
			s.decide(&call{now: s.now(), requests: requests, done: make(chan struct{}, 1)})
		})
	})
	if err != nil && ctx.Err() == nil {
		s.health.set(err)
	}
	return err
}

// Run syncs until ctx ends, and reports how each turn went.
func (s *Counters) Run(ctx context.Context, report func(error)) error {
	defer s.link.close()
	return every(ctx, nil, func() error {
		if err := s.Sync(ctx); ctx.Err() == nil {
			report(err)
		}
		return nil
	})
}
