package redis

import (
	"context"

	"github.com/limiterd/limiterd/engine/counter"
)

// Reset implements counter.Counters. It takes effect on every node, or fails.
func (s *Counters) Reset(r *counter.Request) error {
	if len(r.Charges) == 0 {
		return nil
	}
	shards, now := s.shards.Load(), s.now()
	if err := shards.err(r.Group, r.Charges); err != nil {
		return err
	}
	// It does not share a round trip with decisions, since it may wait longer.
	var runs []run
	for _, o := range splitSettlement(shards, &operation{settlement: &counter.Settlement{Charges: r.Charges, Wall: r.Wall, Group: r.Group}}) {
		o.action = actionReset
		e := newEncoder(now, s.clock.slack, shards.partitionOf(o.group()), len(r.Charges))
		e.settlement(o)
		keys, args := e.finish(header{now: s.clock.scriptTime(now)})
		runs = append(runs, run{keys: keys, args: args})
	}
	ctx, cancel := context.WithTimeout(context.Background(), controlTimeout)
	defer cancel()
	client := *s.link.client.Load()
	if err := sendAll(ctx, client, runs); err != nil {
		return err
	}
	states := make([]sharedState, len(r.Charges))
	for i := range r.Charges {
		states[i] = sharedStateOf(&r.Charges[i], r.Wall)
		s.quotaUse.reset(&r.Charges[i], r.Wall, true)
	}
	s.forget(states)
	return s.announcements.announce(ctx, client, &s.announcements.resets, states)
}
