package record

import (
	"unsafe"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
)

// prefetch loads into the CPU's cache what up to counter.PrefetchBatch decisions will be counted in. It follows one
// level of pointers at a time for all of them, so that the cache misses overlap.
func (r *Recorder) prefetch(hour usage.Hour, decisions []engine.Decision) {
	var prefetcher counter.Prefetcher
	var ids [2 * counter.PrefetchBatch]*identity.ID
	var parts [len(ids)]*anonymousPart
	n, anyCustomer := 0, false
	add := func(id *identity.ID) {
		ids[n], parts[n] = id, r.counted.anonymousPartOf(id)
		prefetcher.Add(unsafe.Pointer(parts[n].current.Load()))
		n++
	}
	for i := range decisions {
		d := &decisions[i]
		if !d.Identity.Anonymous() {
			anyCustomer = anyCustomer || d.Identity.Kind == identity.KindCustomer
			continue
		}
		if add(&d.Identity); d.Site.Kind != identity.None {
			add(&d.Site)
		}
		if needsSighting(d) {
			r.sightings.prefetch(d, &prefetcher)
		}
	}
	prefetcher.Fetch()
	for i := range n {
		parts[i].prefetch(hour, ids[i], &prefetcher)
	}
	if prefetcher.Fetch(); anyCustomer {
		r.counted.prefetchCustomers(decisions, &prefetcher)
	}
}

// prefetchCustomers loads the customers' records, then their meters, then the lists that those point to.
func (t *tallies) prefetchCustomers(decisions []engine.Decision, p *counter.Prefetcher) {
	var buffer [counter.PrefetchBatch]*caller
	callers := buffer[:0]
	for i := range decisions {
		if id := &decisions[i].Identity; id.Kind == identity.KindCustomer {
			if part := &t.named[usage.GroupOf(id.Name)]; part.mu.TryLock() {
				if c := part.customers[id.Name]; c != nil {
					callers = append(callers, c)
				}
				part.mu.Unlock()
			}
		}
	}
	prefetchMeters(callers, p)
}

// prefetchMeters takes no lock: it reads only single pointers, and nothing depends on what they point to.
//
//go:norace
//go:noinline
func prefetchMeters(callers []*caller, p *counter.Prefetcher) {
	for _, c := range callers {
		p.Add(unsafe.Pointer(c))
	}
	p.Fetch()
	for _, c := range callers {
		p.Add(unsafe.Pointer(unsafe.SliceData(c.hours)))
		if m := c.meter; m != nil {
			p.AddRange(unsafe.Pointer(m), unsafe.Offsetof(m.index))
		}
	}
	p.Fetch()
	for _, c := range callers {
		if m := c.meter; m != nil {
			p.Add(unsafe.Pointer(unsafe.SliceData(m.samples)))
			p.Add(unsafe.Pointer(unsafe.SliceData(m.origins)))
		}
	}
	p.Fetch()
}
