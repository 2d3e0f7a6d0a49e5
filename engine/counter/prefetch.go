package counter

import "unsafe"

// PrefetchBatch is how many look-ups are worth prefetching at a time.
const PrefetchBatch = 32

// maxPlaces is how many places a Prefetcher holds. Any more replace the first.
const maxPlaces = 4 * PrefetchBatch

// Prefetcher brings memory into the processor's cache ahead of some look-ups. One after another, each look-up would
// wait for its own miss, which takes longer than the rest of a decision; read together, the misses overlap.
// The zero Prefetcher is ready.
type Prefetcher struct {
	places [maxPlaces]*byte
	n      uint
	sum    byte // keeps the reads from being optimised away
}

// Add adds a place that is about to be read, unless it is nil.
func (p *Prefetcher) Add(place unsafe.Pointer) {
	if place != nil {
		p.add(place)
	}
}

func (p *Prefetcher) add(place unsafe.Pointer) {
	p.places[p.n%maxPlaces] = (*byte)(place)
	p.n++
}

// AddRange adds some bytes that are about to be read.
func (p *Prefetcher) AddRange(start unsafe.Pointer, size uintptr) {
	const cacheLine = 64
	if size == 0 {
		return
	}
	if p.n > maxPlaces/2 {
		p.Fetch()
	}
	for offset := uintptr(0); offset < size; offset += cacheLine {
		p.add(unsafe.Add(start, offset))
	}
	p.add(unsafe.Add(start, size-1))
}

// Fetch reads the places that were added, and forgets them. It needs no lock: nothing depends on what it reads.
//
//go:norace
//go:noinline
func (p *Prefetcher) Fetch() {
	sum := p.sum
	for _, place := range p.places[:min(p.n, maxPlaces)] {
		sum += *place
	}
	p.sum, p.n = sum, 0
}

// Prefetch adds the slots that a look-up of key is likely to read, without reading them.
func (f *Flat[K, V]) Prefetch(key K, p *Prefetcher) { p.AddRange(f.probe(key)) }

// probe is the memory that a look-up of key is likely to read.
func (f *Flat[K, V]) probe(key K) (start unsafe.Pointer, size uintptr) {
	if f.used == 0 {
		return nil, 0
	}
	const usualSlots = 4
	home := f.home(key)
	return unsafe.Pointer(&f.slots[home]), uintptr(min(usualSlots, len(f.slots)-home)) * unsafe.Sizeof(f.slots[0])
}

// prefetch prepares for located requests: their shards, then their entries, then the hits that those point to.
func (t *Table) prefetch(requests []Request) {
	var p Prefetcher
	for i := range requests {
		for j := range requests[i].Charges {
			p.Add(unsafe.Pointer(&t.shards[requests[i].Charges[j].work.shard]))
		}
	}
	p.Fetch()
	var sampled, spilled bool
	t.visit(requests, func(s *shard, c *Charge) {
		if c.Limit.Kind == Window { // the usual kind is spared two indirect calls
			s.windows.Prefetch(c.work.key, &p)
		} else {
			p.AddRange(algorithms[c.Limit.Kind].entries(s).probe(c.work.key))
		}
		if !sampled { // shards are much alike, and asking each would be a cache miss of its own
			sampled, spilled = true, len(s.windows.hits.hits) > 0
		}
	})
	if p.Fetch(); !spilled {
		return
	}
	t.visit(requests, func(s *shard, c *Charge) {
		if c.Limit.Kind != Window {
			return
		}
		if e := s.windows.Get(c.work.key); e != nil && e.hitCount() > 1 {
			hits := s.windows.hits.of(e)
			p.Add(unsafe.Pointer(&hits[0]))
			p.Add(unsafe.Pointer(&hits[len(hits)-1]))
		}
	})
	p.Fetch()
}

// visit calls f under each charge's lock. It skips a busy shard, which is in some cache already, and a limit that
// applies only while a valve is tripped, which is rare.
func (t *Table) visit(requests []Request, f func(*shard, *Charge)) {
	for i := range requests {
		for j := range requests[i].Charges {
			c := &requests[i].Charges[j]
			if s := &t.shards[c.work.shard]; !c.Limit.WhileTripped && s.mu.TryLock() {
				f(s, c)
				s.mu.Unlock()
			}
		}
	}
}
