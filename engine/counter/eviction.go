package counter

import "math/rand/v2"

const (
	// sampleSize is small on purpose. If the least used entry of all always went, it would be the newest,
	// and a newcomer in a flood would never be remembered long enough to be limited.
	sampleSize = 5
	// These bound the work of finding a sample among entries that are at their limits, and among those that
	// are not even looked at.
	maxExamined = 128
	maxSkipped  = 2048
)

// sample is the search for one entry to evict.
type sample struct {
	onlyKeyed                     bool
	examined, skipped, candidates int

	// The least used candidate.
	shard *shard
	kind  Kind
	key   uint64
	share float64
}

// evict drops one entry, and says whether it could. Starting from the newcomer's shard keeps shards even.
func (t *Table) evict(now int64, firstShard int, onlyKeyed bool) bool {
	for {
		found := sample{onlyKeyed: onlyKeyed}
		for i := 0; i < Shards && !found.done(); i++ {
			s := &t.shards[(firstShard+i)%Shards]
			s.lock(now)
			found.search(s)
			s.mu.Unlock()
		}
		if found.candidates == 0 {
			return false
		}
		if t.evictFound(&found) {
			return true
		}
	}
}

// evictFound looks again: the shard was unlocked in between, so the entry may have gone or reached its limit.
func (t *Table) evictFound(found *sample) bool {
	s, algorithm := found.shard, algorithms[found.kind]
	s.mu.Lock()
	defer s.mu.Unlock()
	if !algorithm.entries(s).Has(found.key) || algorithm.share(s, found.key) >= 1 {
		return false
	}
	t.delete(s, found.kind, found.key)
	t.evicted.Add(1)
	return true
}

func (found *sample) done() bool {
	return found.candidates >= sampleSize || found.examined >= maxExamined || found.skipped >= maxSkipped
}

// search looks at each kind first in proportion to its numbers.
func (found *sample) search(s *shard) {
	var sizes [kinds]int
	total := 0
	for kind := range kinds {
		sizes[kind] = algorithms[kind].entries(s).Len()
		total += sizes[kind]
	}
	if total == 0 {
		return
	}
	var first Kind
	for n := rand.IntN(total); n >= sizes[first]; first++ {
		n -= sizes[first]
	}
	for i := range kinds {
		kind := (first + i) % kinds
		found.searchKind(s, kind, sizes[kind])
	}
}

func (found *sample) searchKind(s *shard, kind Kind, size int) {
	algorithm, key := algorithms[kind], rand.Uint64()
	// One kind may be all pinned, and must not use up the search.
	for left := min(size, maxExamined); left > 0 && !found.done(); left-- {
		if key = algorithm.entries(s).After(key); key&pinnedBit != 0 || found.onlyKeyed && key&keyedBit == 0 {
			found.skipped++
			continue
		}
		found.examined++
		share := algorithm.share(s, key)
		if share >= 1 {
			continue
		}
		if found.candidates++; found.candidates == 1 || share < found.share {
			found.shard, found.kind, found.key, found.share = s, kind, key, share
		}
	}
}
