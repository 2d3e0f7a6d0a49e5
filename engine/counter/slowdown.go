package counter

import (
	"slices"

	"github.com/limiterd/limiterd/engine/limit"
)

// Slowdown is an edit that lowered the rate of some bucket. An entry does not say which limit it belongs to, so
// every entry from before the edit is kept as if its own rate had been lowered.
type Slowdown struct {
	At   int64      `json:"at"`
	Rate limit.Rate `json:"rate"`
}

// keeps says whether a bucket would still owe tokens at now, if this edit was of its limit.
func (edit Slowdown) keeps(state limit.BucketState, now int64) bool {
	if state.At > edit.At {
		return false
	}
	slowed := limit.Bucket{Rate: edit.Rate, Burst: int64(state.Burst), Since: edit.At}
	slowed.Advance(&state, now)
	return state.Used > 0
}

// KeepBuckets implements Counters.
func (t *Table) KeepBuckets(now int64, slowest limit.Rate) {
	const remembered = 32
	earlier := t.Slowdowns()
	t.slowdowns.Store(new(append(slices.Clone(earlier[max(len(earlier)-remembered+1, 0):]), Slowdown{now, slowest})))
}

// Slowdowns lists the latest calls of KeepBuckets, which a restart must repeat. The list must not be changed.
func (t *Table) Slowdowns() []Slowdown { return *t.slowdowns.Load() }
