package redis

import (
	"sync"
	"sync/atomic"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/limit"
)

// clockTolerance is how much later than the node expects a run may start by the clock of Redis.
const clockTolerance = limit.Second

// epochs notices when Redis may have lost state, before any decision is made without it. Redis loses state when it
// is emptied, which starts a new epoch, and when its clock steps forward, which expires keys and refills limits.
// The node then offers its own copy of each state at the caller's next check.
//
// A partition is one group in a Cluster, since a script reads only one slot. Any other Redis is a single partition.
type epochs struct {
	unshared *counter.Unshared
	losses   atomic.Uint64

	mu    sync.Mutex
	known map[uint16]expectation
}

// expectation is what a partition's last answer said. The zero expectation accepts anything.
type expectation struct {
	epoch int64
	// ahead is the most that the clock of Redis can be ahead of the node's.
	ahead int64
}

// expect must be called before the partition's offers are taken.
func (e *epochs) expect(partition uint16) expectation {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.known[partition]
}

// learn takes in the start of an answer. The run was made between two times of the node's clock.
func (e *epochs) learn(r *run, epoch, serverNow, sent, answered int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	// After the first run that finds a loss, nothing is expected of the others.
	if r.expected.epoch != 0 && e.known[r.partition].epoch == r.expected.epoch && r.expected.contradictedBy(epoch, serverNow-answered) {
		e.losses.Add(1)
		e.offerAllLocked()
	}
	e.known[r.partition] = expectation{epoch: epoch, ahead: serverNow - sent}
}

// contradictedBy says whether Redis has another epoch, or a clock that is too far ahead for any delay to explain.
func (x expectation) contradictedBy(epoch, leastAhead int64) bool {
	return epoch != x.epoch || leastAhead > x.ahead+clockTolerance/2
}

func (e *epochs) offerAll() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.offerAllLocked()
}

// offerAllLocked can then forget what it expected, since every copy is offered whatever Redis turns out to hold.
func (e *epochs) offerAllLocked() {
	e.unshared.MarkAll()
	clear(e.known)
}
