package redis

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/redis/rueidis"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/limit"
)

// A node tells the others of each reset and refund, and they drop their own copies of that state. Otherwise one of them
// would undo the change when it next decides alone, or offers its copy to an emptied Redis.
const (
	resetsKey  = ControlPrefix + "resets"
	refundsKey = ControlPrefix + "refunds"
	// refundsPerTurn bounds one announcement. The note that a refund leaves in Redis covers those that are left out.
	refundsPerTurn = 2000
)

// sharedState is how one node tells the others of a piece of state.
type sharedState struct {
	stateID // with the limit's own State, which for a quota is not yet that of a period
	Group   uint16
	Kind    counter.Kind
	Pinned  bool
	Period  limit.Period `json:",omitempty"`
	Wall    int64        `json:",omitempty"`
}

func sharedStateOf(c *counter.Charge, wall int64) sharedState {
	s := sharedState{stateID: stateID{c.Key, c.Limit.State}, Group: c.Group, Kind: c.Limit.Kind, Pinned: c.Limit.Pinned}
	if s.Kind == counter.Quota {
		s.Period, s.Wall = c.Limit.Quota.Period, c.Limit.Quota.Period.End(wall)-1
	}
	return s
}

// charge has a limit that is good for a peek or a reset.
func (s sharedState) charge() counter.Charge {
	return counter.Charge{Key: s.Key, Group: s.Group, Limit: &counter.Limit{
		State: s.State, Kind: s.Kind, Pinned: s.Pinned, Valve: limit.Valve{Threshold: limit.RateOf(1)}, Quota: limit.Quota{Period: s.Period},
	}}
}

func (s sharedState) valid() bool {
	return s.Kind <= counter.Concurrency && (s.Kind != counter.Quota || s.Period != 0)
}

// stream is a list of announcements in Redis.
type stream struct {
	key, length string
	last        string // the id of the last one that was heard
}

type announcements struct {
	node            string
	resets, refunds stream

	mu       sync.Mutex
	refunded map[sharedState]struct{} // since the last turn
}

func newAnnouncements() announcements {
	return announcements{
		node: rand.Text(), resets: stream{key: resetsKey, length: "1000"}, refunds: stream{key: refundsKey, length: "100"},
		refunded: map[sharedState]struct{}{},
	}
}

func (a *announcements) addRefund(state sharedState) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.refunded) < refundsPerTurn {
		a.refunded[state] = struct{}{}
	}
}

func (a *announcements) announce(ctx context.Context, client rueidis.Client, to *stream, states []sharedState) error {
	return client.Do(ctx, WriteEvenIfFull(client, ControlLifetime, "XADD", to.key, "MAXLEN", to.length, "*", "node", a.node, "states", rueidis.JSON(states))).Error()
}

// hear gives what other nodes have announced since the last call. The first call gives nothing.
func (a *announcements) hear(ctx context.Context, client rueidis.Client, from *stream) (all []sharedState, _ error) {
	if from.last == "" {
		newest, err := client.Do(ctx, client.B().Xrevrange().Key(from.key).End("+").Start("-").Count(1).Build()).AsXRange()
		if err == nil {
			from.last = append(newest, rueidis.XRangeEntry{ID: "0-0"})[0].ID
		}
		return nil, err
	}
	entries, err := client.Do(ctx, client.B().Xrange().Key(from.key).Start("("+from.last).End("+").Count(100).Build()).AsXRange()
	for _, entry := range entries {
		var states []sharedState
		if from.last = entry.ID; entry.FieldValues["node"] != a.node && json.Unmarshal([]byte(entry.FieldValues["states"]), &states) == nil {
			all = append(all, states...)
		}
	}
	return slices.DeleteFunc(all, func(s sharedState) bool { return !s.valid() }), err
}

func (s *Counters) exchangeAnnouncements(ctx context.Context, client rueidis.Client) error {
	a := &s.announcements
	resets, resetsErr := a.hear(ctx, client, &a.resets)
	for _, state := range resets {
		s.quotaUse.reset(new(state.charge()), state.Wall, false)
	}
	refunds, refundsErr := a.hear(ctx, client, &a.refunds)
	s.forget(append(resets, refunds...))

	a.mu.Lock()
	refunded := slices.Collect(maps.Keys(a.refunded))
	clear(a.refunded)
	a.mu.Unlock()
	var err error
	if len(refunded) > 0 {
		err = a.announce(ctx, client, &a.refunds, refunded)
	}
	return errors.Join(resetsErr, refundsErr, err)
}

// forget drops all that the node remembers of some state.
func (s *Counters) forget(states []sharedState) {
	for _, state := range states {
		r := counter.Request{Charges: []counter.Charge{state.charge()}, Wall: state.Wall}
		s.valves.forget(state.stateID)
		s.denials.forget(stateOf(&r.Charges[0], r.Wall))
		_ = s.table.Reset(&r) // which never fails
	}
}
