package engine

import (
	"slices"
	"time"
	"unsafe"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
)

// identify puts the caller of each request in w.callers.
func (p *compiledPolicy) identify(now time.Time, requests []Request, w *workspace) {
	callers, customers := slices.Grow(w.callers[:0], len(requests))[:len(requests)], 0
	for i := range requests {
		if p.chain.Identify(now, &requests[i].Evidence, &callers[i]); callers[i].ID.Kind == identity.KindCustomer {
			customers++
		}
	}
	if w.callers = callers; customers > 1 {
		p.prefetchCustomers(callers)
	}
}

// prefetchCustomers reads the customers' names, and then their plans, in loops so short that the cache misses overlap.
func (p *compiledPolicy) prefetchCustomers(callers []identity.Caller) {
	var prefetcher counter.Prefetcher
	for some := range slices.Chunk(callers, counter.PrefetchBatch) {
		for i := range some {
			prefetcher.AddRange(unsafe.Pointer(unsafe.StringData(some[i].ID.Name)), uintptr(len(some[i].ID.Name)))
		}
		prefetcher.Fetch()
		for i := range some {
			if id := &some[i].ID; id.Kind == identity.KindCustomer {
				prefetcher.Add(unsafe.Pointer(p.customers[id.Name].plan))
			}
		}
	}
}
