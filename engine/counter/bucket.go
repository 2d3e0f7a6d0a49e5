package counter

import (
	"slices"

	"github.com/limiterd/limiterd/engine/limit"
)

// NewBucket makes a token bucket on the state of that name.
func NewBucket(name string, bucket limit.Bucket) *Limit {
	return &Limit{Name: name, State: stateOf("bucket " + name), Kind: Bucket, Bucket: bucket}
}

// Take is Charge for a cost of 1 against a single bucket that is neither a shadow nor WhileTripped.
// A caller that the table knows costs one lock and one slot.
func (t *Table) Take(now int64, key Key, l *Limit) limit.Outcome {
	index, entryKey := t.locate(key, l.State, l.Pinned)
	s := &t.shards[index]
	s.lock(now)
	state := s.buckets.Get(entryKey)
	if state == nil {
		s.mu.Unlock()
		requests := []Request{{Charges: []Charge{{Key: key, Limit: l}}, Cost: 1}}
		t.Charge(now, requests)
		return requests[0].Charges[0].Outcome
	}
	l.Bucket.Advance(state, s.now)
	outcome := l.Bucket.Assess(state, 1, true)
	s.changes++
	s.mu.Unlock()
	return outcome
}

// slowdown is an edit that lowered the rate of some bucket. An entry does not say which limit it belongs to, so
// every entry from before the edit is kept as if its own rate had been lowered.
type slowdown struct {
	at   int64
	rate limit.Rate
}

// KeepBuckets implements Counters.
func (t *Table) KeepBuckets(now int64, slowest limit.Rate) {
	const remembered = 32
	earlier := *t.slowdowns.Load()
	t.slowdowns.Store(new(append(slices.Clone(earlier[max(len(earlier)-remembered, 0):]), slowdown{now, slowest})))
}

type buckets struct{}

func (buckets) name() string              { return "bucket" }
func (buckets) size(l *Limit) int64       { return l.Bucket.Burst }
func (buckets) entries(s *shard) entrySet { return &s.buckets }

func (buckets) assess(s *shard, r *Request, c *Charge) {
	state := copyOf(&s.buckets, c)
	c.work.lastSize = int64(state.Burst)
	c.Limit.Bucket.Advance(&state, s.now)
	c.Outcome = c.Limit.Bucket.Assess(&state, c.Limit.CostOf(r.Cost), !r.Peek)
}

func (buckets) commit(s *shard, r *Request, c *Charge, spend bool) bool {
	if !spend && !c.work.stored {
		return false
	}
	state, added := s.buckets.Put(c.work.key)
	if !spend && !c.Limit.Bucket.Edited(state) {
		return false
	}
	c.Limit.Bucket.Advance(state, s.now)
	if spend {
		state.Used += uint32(c.Limit.CostOf(r.Cost))
	}
	s.changes++
	return added
}

func (buckets) share(s *shard, key uint64) float64 {
	state := *s.buckets.Get(key)
	state.Refill(s.now)
	return float64(state.Used) / float64(max(state.Burst, 1))
}

func (buckets) sweep(s *shard, slowdowns []slowdown, dropped func(uint64)) {
	s.buckets.DeleteFunc(func(key uint64, state *limit.BucketState) bool {
		owes := func(edit slowdown) bool {
			after := *state
			(&limit.Bucket{Rate: edit.rate, Burst: int64(after.Burst), Since: edit.at}).Advance(&after, s.now)
			return state.At <= edit.at && after.Used > 0
		}
		if owes(slowdown{s.now, state.Rate}) || slices.ContainsFunc(slowdowns, owes) {
			return false
		}
		dropped(key)
		return true
	})
}

func (buckets) load(s *shard, c *Charge, e *Entry) { e.Bucket = *s.buckets.Get(c.work.key) }

func (buckets) store(s *shard, _ int64, c *Charge, e *Entry) bool {
	state, added := s.buckets.Put(c.work.key)
	*state = e.Bucket
	state.At += s.now - e.Now
	return added
}

func (buckets) fresh(e *Entry) bool { return e.Bucket.Used == 0 }

func (buckets) replay(e *Entry, now int64, r *Request, c *Charge) {
	e.advanceBucket(now, c.Limit.Bucket)
	spent := e.Bucket
	if c.Outcome = c.Limit.Bucket.Assess(&spent, c.Limit.CostOf(r.Cost), !r.Peek); r.Allowed {
		e.Bucket = spent
	}
}

func (buckets) adjust(e *Entry, now int64, s *Settlement, c *Charge) {
	e.advanceBucket(now, c.Limit.Bucket)
	e.Bucket.Adjust(s.Change)
}

// advanceBucket first moves the time of the bucket's last edit from the caller's clock to the entry's.
func (e *Entry) advanceBucket(now int64, bucket limit.Bucket) {
	bucket.Since += e.Now - now
	bucket.Advance(&e.Bucket, e.Now)
}

// A bucket in a snapshot is: key, at, carry, used|burst, tokens|seconds.
func (buckets) write(dst []byte, s *shard) []byte {
	for key, b := range s.buckets.All() {
		dst = appendWords(dst, key, uint64(b.At), b.Carry, join(b.Used, b.Burst), join(b.Rate.Tokens, b.Rate.Seconds))
	}
	return dst
}

func (buckets) read(in *words, s *shard, n uint64) {
	readEntries(in, &s.buckets, n, func(b *limit.BucketState) bool {
		b.At, b.Carry = int64(in.next()), in.next()
		b.Used, b.Burst = split(in.next())
		b.Rate = in.rate()
		return b.Used <= limit.MaxUse && b.At >= 0 && b.Carry < uint64(b.Rate.Seconds)*limit.Second
	})
}
