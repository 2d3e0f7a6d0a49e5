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
	var callers [counter.PrefetchBatch]*caller
	var parts [len(callers)]*namedPart
	n := 0
	for i := range decisions {
		if id := &decisions[i].Identity; id.Kind == identity.KindCustomer {
			if parts[n] = &t.named[usage.GroupOf(id.Name)]; parts[n].mu.TryLock() {
				callers[n] = parts[n].customers[id.Name]
				if parts[n].mu.Unlock(); callers[n] != nil {
					p.Add(unsafe.Pointer(callers[n]))
					n++
				}
			}
		}
	}
	visit := func(f func(*caller)) {
		p.Fetch()
		for i, c := range callers[:n] {
			if parts[i].mu.TryLock() {
				if c.meter != nil {
					f(c)
				}
				parts[i].mu.Unlock()
			}
		}
	}
	visit(func(c *caller) {
		prefetchList(c.hours, p)
		p.AddRange(unsafe.Pointer(c.meter), unsafe.Offsetof(c.meter.index))
	})
	visit(func(c *caller) {
		prefetchList(c.meter.samples, p)
		prefetchList(c.meter.origins, p)
	})
	p.Fetch()
}

// prefetchList skips a list that is too long to be searched one by one.
func prefetchList[T any](list []T, p *counter.Prefetcher) {
	if len(list) > 0 && len(list) <= fewOrigins {
		p.AddRange(unsafe.Pointer(&list[0]), uintptr(len(list))*unsafe.Sizeof(list[0]))
	}
}
