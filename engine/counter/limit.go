package counter

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/limiterd/limiterd/engine/limit"
)

// Kind is a limit's algorithm. Its values are part of the stored format.
type Kind uint8

// The kinds of limit. Each has a file of its own, which implements algorithm.
const (
	Window Kind = iota
	Bucket
	// Valve is drained by every request but a peek, allowed or not, and never denies.
	Valve
	Quota
	Concurrency
	kinds
)

var algorithms = [kinds]algorithm{Window: windows{}, Bucket: buckets{}, Valve: valves{}, Quota: quotas{}, Concurrency: concurrency{}}

func (k Kind) String() string { return algorithms[k].name() }

// algorithm is all that differs between kinds of limit. A method that takes a shard needs its lock.
type algorithm interface {
	name() string
	size(l *Limit) int64
	entries(s *shard) entrySet

	// assess sets a charge's outcome and work.stored, and changes no state.
	assess(s *shard, r *Request, c *Charge)
	// commit applies an assessed charge, and says whether that added an entry. A charge that is not spent still
	// tells its entry of an edited limit, so that eviction sees that the caller is at it.
	commit(s *shard, r *Request, c *Charge, spend bool) (added bool)
	// share is the part of its limit that an entry has used. At 1 or more it may not be evicted.
	share(s *shard, key uint64) float64
	// sweep drops the entries that equal fresh state, and reports each.
	sweep(s *shard, slowdowns []Slowdown, dropped func(key uint64))

	// load and store copy a located charge's state out of and into a shard.
	load(s *shard, c *Charge, e *Entry)
	store(s *shard, wall int64, c *Charge, e *Entry) (added bool)
	fresh(e *Entry) bool
	replay(e *Entry, now int64, r *Request, c *Charge)
	adjust(e *Entry, now int64, s *Settlement, c *Charge)

	// write and read are a shard's entries in a snapshot.
	write(dst []byte, s *shard) []byte
	read(in *words, s *shard, n uint64)
}

// Limit is one limit, shared by all the callers that it applies to. It must not change once it is in use.
type Limit struct {
	// Name and Label are for people and for metrics, and have no bearing on state.
	Name  string
	Label Label
	Kind  Kind
	// Shadow limits deny nothing, and are charged when they have room.
	Shadow bool
	// CountOnly quotas deny nothing, and are charged even when they have no room.
	CountOnly bool
	// WhileTripped limits apply only when the request's valve is tripped.
	WhileTripped bool
	// PerRequest limits count each request as 1, whatever its cost.
	PerRequest bool
	// Pinned state is never evicted. It must be the same for all limits of one State and Key.
	Pinned bool
	// State names the state that the limit works on. An edited limit keeps it, and so keeps what was used.
	State uint64

	// Only the field of the limit's kind counts.
	Window      limit.Window
	Bucket      limit.Bucket
	Valve       limit.Valve
	Quota       limit.Quota
	Concurrency limit.Concurrency
}

// Label is a limit's place in a small, fixed set of metric series. Package engine names the values.
type Label uint8

// Size is a bucket's burst, or the count of any other limit.
func (l *Limit) Size() int64 { return algorithms[l.Kind].size(l) }

// CostOf is what a request of some cost uses of this limit.
func (l *Limit) CostOf(cost int64) int64 {
	if l.PerRequest {
		return 1
	}
	return cost
}

// StateAt names the state that the limit works on at a Unix time. Each period of a quota is a state of its own, so
// that a wrong clock neither refills the true period nor locks anybody out of it.
func (l *Limit) StateAt(wall int64) uint64 {
	if l.Kind != Quota {
		return l.State
	}
	return l.stateUntil(l.Quota.Period.End(wall))
}

// stateOf is part of the stored format: snapshots and Redis hold keys made from it.
func stateOf(name string) uint64 {
	sum := sha256.Sum256([]byte(name))
	return binary.BigEndian.Uint64(sum[:])
}
