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
// It costs one lock and one slot, unless the caller is new and the table is full.
func (t *Table) Take(now int64, key Key, l *Limit) limit.Outcome {
	index, entryKey := t.locate(key, l.State, l.Pinned)
	s := &t.shards[index]
	s.lock(now)
	state := s.buckets.Get(entryKey)
	if state == nil && t.hasRoom(demandOf(entryKey)) {
		state, _ = s.buckets.Put(entryKey)
		t.count(Bucket, entryKey, 1)
	}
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

func (buckets) sweep(s *shard, slowdowns []Slowdown, dropped func(uint64)) {
	sweepEntries(&s.buckets, func(state *limit.BucketState) bool {
		after := *state
		after.Refill(s.now)
		return after.Used == 0 && !slices.ContainsFunc(slowdowns, func(edit Slowdown) bool { return edit.keeps(*state, s.now) })
	}, dropped)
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
