package engine

import (
	"hash/crc32"
	"net/netip"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/limit"
)

// FixedWindow is a count that starts afresh every Seconds from the Unix epoch, as Envoy's rate-limit service keeps
// them. It stands apart from the policy, and is never billed.
type FixedWindow struct {
	// Key and Seconds name the count. The key is kept only as a hash.
	Key     string
	Seconds int64
	// Name is the limit's, for metrics and breaches. It must come from a bounded set, and must not change afterwards.
	Name  string
	Limit int64
	// Hits are counted even past the limit. Fewer than none are a refund, and none only asks.
	Hits   int64
	Shadow bool
	// Addr, if it is known, is whom a breach is reported under.
	Addr netip.Addr

	// Count is the result: the window's total with the hits. It is over the limit if it is above Limit.
	Count int64
}

// FixedRecorder is a Recorder that is also told of fixed windows, with one decision for each.
type FixedRecorder interface {
	RecordFixed(now time.Time, decisions []Decision)
}

type fixedBuffers struct {
	limits    []counter.Limit
	decisions []Decision
}

// fixedState, with a window's length, names its state. It is part of the stored format.
const fixedState = 0x6669786564 << 24

// CountFixed adds the hits of each window, in order and independently.
func (e *Engine) CountFixed(now time.Time, windows []FixedWindow) {
	p, w := e.compiled.Load(), e.begin(now)
	defer e.workspaces.Put(w)
	limits := slices.Grow(w.fixed.limits[:0], len(windows))[:len(windows)]
	decisions := slices.Grow(w.fixed.decisions[:0], len(windows))[:len(windows)]
	w.fixed = fixedBuffers{limits, decisions}
	for i := range windows {
		p.chooseFixed(&windows[i], &limits[i], &decisions[i], w)
	}
	e.counters.Charge(w.micros, w.requests)
	for i := range windows {
		windows[i].conclude(&w.requests[i].Charges[0], &decisions[i])
	}
	for _, recorder := range e.recorders {
		if recorder, ok := recorder.(FixedRecorder); ok {
			recorder.RecordFixed(now, decisions)
		}
	}
}

func (p *compiledPolicy) chooseFixed(f *FixedWindow, l *counter.Limit, d *Decision, w *workspace) {
	*l = counter.Limit{
		Name: f.Name, Kind: counter.Quota, State: fixedState ^ uint64(f.Seconds), CountOnly: true,
		Quota: limit.Quota{Count: f.Limit, Period: limit.Period(f.Seconds)},
	}
	hits, own := min(max(f.Hits, -limit.MaxTotal), limit.MaxTotal), keyedOwner(asBytes(f.Key))
	*d = Decision{
		Identity: identity.ID{Kind: identity.KindDescriptor, Lo: own.key.Lo}, Source: identity.Descriptor,
		Addr: f.Addr, Cost: hits, Peek: hits <= 0,
	}
	// With no room for the key, it shares a count with the limit's other new keys from the same address.
	fallback := counter.Key{Tag: everyoneTag}
	if f.Addr.IsValid() {
		d.Identity = identity.Address(f.Addr, p.policy.IPv6Prefix())
		fallback = ownerOf(&d.Identity).key
	}
	fallback.Hi ^= uint64(crc32.ChecksumIEEE(asBytes(f.Name)))

	w.charges = own.charge(w.charges, l)
	charges := w.charges[len(w.charges)-1:]
	charges[0].Fallback = fallback
	w.requests = append(w.requests, counter.Request{Charges: charges, Cost: hits, Wall: w.wall, Group: own.group, Peek: hits == 0})
}

func (f *FixedWindow) conclude(c *counter.Charge, d *Decision) {
	f.Count = c.Used
	over := f.Count > f.Limit
	d.Allowed, d.LimitName, d.Limit, d.Remaining, d.Reset = !over || f.Shadow, f.Name, f.Limit, c.Remaining, c.WaitSeconds()
	if over && f.Shadow {
		d.ShadowLimit = f.Name
	}
}
