package redis

import (
	"context"
	"encoding/json"

	"github.com/redis/rueidis"

	"github.com/limiterd/limiterd/engine/counter"
)

// resetsKey is a stream of the latest resets, from which each node corrects what it remembers. It is never left
// empty, so that an emptied Redis shows as a change too.
const resetsKey = controlPrefix + "resets"

// Reset implements counter.Counters. It takes effect on every node, or fails.
func (s *Counters) Reset(r *counter.Request) error {
	if len(r.Charges) == 0 {
		return nil
	}
	if err := s.Err(); err != nil {
		return err
	}
	keys, states := make([]string, len(r.Charges)), make([]sharedState, len(r.Charges))
	for i, c := range r.Charges {
		states[i] = sharedState{stateID: stateOf(&c), Group: r.Group, Kind: c.Limit.Kind, Pinned: c.Limit.Pinned}
		keys[i] = states[i].key(r.Group)
	}
	ctx, cancel := context.WithTimeout(context.Background(), controlTimeout)
	defer cancel()
	client := *s.link.client.Load()
	// One after the other: in a Cluster they go to different servers.
	err := client.Do(ctx, client.B().Del().Key(keys...).Build()).Error()
	if err == nil {
		err = announceReset(ctx, client, states)
	}
	if err != nil {
		return err
	}
	s.forget(states)
	return nil
}

func announceReset(ctx context.Context, client rueidis.Client, states []sharedState) error {
	add := client.B().Xadd().Key(resetsKey).Maxlen().Threshold("1000").Id("*").FieldValue().FieldValue("states", rueidis.JSON(states))
	_, err := doAll(ctx, client, add.Build(), keep(client, resetsKey))
	return err
}

// hearResets applies the resets that have been made since the last call.
func (s *Counters) hearResets(ctx context.Context, client rueidis.Client) error {
	newest, err := client.Do(ctx, client.B().Xrevrange().Key(resetsKey).End("+").Start("-").Count(1).Build()).AsXRange()
	switch {
	case err != nil:
		return err
	case len(newest) == 0:
		s.forget(nil)
		return announceReset(ctx, client, nil)
	case s.lastReset != "" && s.lastReset != newest[0].ID:
		resets, err := client.Do(ctx, client.B().Xrange().Key(resetsKey).Start("("+s.lastReset).End(newest[0].ID).Build()).AsXRange()
		if err != nil {
			return err
		}
		var all []sharedState
		for _, reset := range resets {
			var states []sharedState
			if json.Unmarshal([]byte(reset.FieldValues["states"]), &states) == nil {
				all = append(all, states...)
			}
		}
		s.forget(all)
	}
	s.lastReset = newest[0].ID
	return nil
}

// forget drops the node's copies of some state, and all its remembered denials, which cost little to learn again.
func (s *Counters) forget(states []sharedState) {
	now := s.now()
	s.denials.cleared.Store(now)
	for _, state := range states {
		s.valves.forget(state.stateID)
		s.table.Mirror(now, 0, new(state.charge()), &counter.Entry{Now: now})
	}
}
