package cluster

import (
	"slices"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/telemetry"
)

// newRegistry is of a primary whose clock stands still, so many seconds after the Unix epoch.
func newRegistry(now int64) *NodeRegistry {
	return NewNodeRegistry(RegistryConfig{
		Self: func() Node { return Node{Health: HealthOK} }, Totals: func() (none telemetry.Totals) { return none }, Now: func() time.Time { return time.Unix(now, 0) },
	})
}

// heartbeatOf was sent at the Unix epoch by the clock of Redis.
func heartbeatOf(id string, started, seen int64, allowed uint64) heartbeat {
	h := heartbeat{At: time.Unix(0, 0), Report: report{Node: Node{ID: id, Started: time.Unix(started, 0), LastSeen: time.Unix(seen, 0), Health: HealthOK}}}
	h.Report.Totals.BySource[0].Allowed = allowed
	return h
}

func TestTotalsNeitherFallNorJumpAsNodesComeAndGo(t *testing.T) {
	r := newRegistry(0)
	for _, step := range []struct {
		what       string
		heartbeats []heartbeat
		want       uint64
	}{
		{"a follower that ran before the primary", []heartbeat{heartbeatOf("a", 0, 100, 5000)}, 0},
		{"its traffic", []heartbeat{heartbeatOf("a", 0, 101, 5010)}, 10},
		{"an emptied Redis", nil, 10},
		{"its return", []heartbeat{heartbeatOf("a", 0, 103, 5010)}, 10},
		{"its restart, and a new one", []heartbeat{heartbeatOf("a", 104, 105, 3), heartbeatOf("b", 104, 105, 4)}, 17},
	} {
		if r.hear(step.heartbeats, time.Unix(0, 0), 0); r.Totals().BySource[0].Allowed != step.want {
			t.Errorf("after %s: %d, want %d", step.what, r.Totals().BySource[0].Allowed, step.want)
		}
	}
}

func TestASilentNodeIsKeptLongerIfItHoldsUsage(t *testing.T) {
	r, gone, owing := newRegistry(0), heartbeatOf("gone", 0, 0, 0), heartbeatOf("owing", 0, 0, 0)
	owing.Report.BacklogBatches = 1
	if forgotten := r.hear([]heartbeat{gone, owing}, time.Unix(7200, 0), 1); !slices.Equal(forgotten, []string{"gone"}) {
		t.Errorf("forgotten: %v", forgotten)
	}
	if health := r.followers["owing"].Health; health != HealthBehind {
		t.Errorf("a node with an old policy is %s", health)
	}
}

func TestTheClockThatDiffersFromTheRestIsNamed(t *testing.T) {
	// Each clock is given as ahead of Redis's, the primary's first.
	for name, c := range map[string]struct{ clocks, offsets []int64 }{
		"none":            {[]int64{1, -2}, []int64{1, -2}},
		"a follower's":    {[]int64{0, -3e8, 0}, []int64{0, -3e8, 0}},
		"the primary's":   {[]int64{600, 0}, []int64{600, 0}},
		"Redis's":         {[]int64{-600, -600}, []int64{0, 0}},
		"the only node's": {[]int64{-600}, []int64{-600}},
	} {
		r := newRegistry(c.clocks[0])
		r.ahead = time.Duration(c.clocks[0]) * time.Second
		var heartbeats []heartbeat
		for i, clock := range c.clocks[1:] {
			heartbeats = append(heartbeats, heartbeatOf(string(rune('a'+i)), 0, clock, 0))
		}
		r.hear(heartbeats, time.Unix(0, 0), 0)
		for i, node := range r.List() {
			if wrong := max(c.offsets[i], -c.offsets[i]) > 30; node.ClockOffsetSeconds != c.offsets[i] || (node.Health == HealthWrongClock) != wrong {
				t.Errorf("%s: node %d is %s, %d s ahead", name, i, node.Health, node.ClockOffsetSeconds)
			}
		}
	}
}
