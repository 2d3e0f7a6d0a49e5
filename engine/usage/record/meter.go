package record

import (
	"slices"
	"unsafe"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
)

// lookBack is how many of its latest periods a caller's record searches. Time rarely steps back, and a period
// that gets a second entry is added up later.
const lookBack = 16

// fewOrigins is how many origins a meter searches one by one, before it starts an index.
const fewOrigins = 16

// meter counts one customer's samples, and what each binding and token added to them.
type meter struct {
	samples []usage.Sample
	seconds [8]meteredSecond // a ring, because concurrent requests arrive a little out of order
	settled bool

	origins []usage.OriginCount
	index   [usage.OriginToken + 1]map[string]int // into origins, by kind and id
}

type meteredSecond struct {
	usage.Second
	taken int64 // how much of it is in batches already
}

func (m *meter) add(c *charge) {
	sample := m.sampleOf(usage.Slot(c.second / usage.SlotSeconds))
	sample.Requests += c.cost
	sample.Denied += c.denied
	if c.settled {
		m.settled = true
	} else {
		second := &m.seconds[uint64(c.second)%uint64(len(m.seconds))]
		if second.At != c.second {
			*second = meteredSecond{Second: usage.Second{At: c.second}}
		}
		second.Requests += c.cost
		sample.PeakRPS = max(sample.PeakRPS, second.Requests)
	}
	if c.origin.Kind != identity.OriginOther {
		origin := m.originOf(sample.Slot.Day(), c.origin)
		origin.Requests += c.cost
		origin.Denied += c.denied
	}
}

func (m *meter) sampleOf(slot usage.Slot) *usage.Sample {
	for i := len(m.samples) - 1; i >= max(len(m.samples)-lookBack, 0); i-- {
		if m.samples[i].Slot == slot {
			return &m.samples[i]
		}
	}
	m.samples = append(m.samples, usage.Sample{Slot: slot})
	return &m.samples[len(m.samples)-1]
}

func (m *meter) originOf(day usage.Day, origin *identity.Origin) *usage.OriginCount {
	kind := usage.OriginBinding
	if origin.Kind == identity.OriginToken {
		kind = usage.OriginToken
	}
	// The policy hands out the same string for every request of an origin. So a few origins are told apart by where
	// their ids lie, which spares the cache misses of reading and hashing them. An equal id that lies elsewhere gets
	// a second entry, and the two are added up later.
	if len(m.origins) <= fewOrigins {
		for i := range m.origins {
			if o := &m.origins[i]; unsafe.StringData(o.ID) == unsafe.StringData(origin.ID) && len(o.ID) == len(origin.ID) && o.Day == day && o.Kind == kind {
				return o
			}
		}
	} else if at, found := m.index[kind][origin.ID]; found && m.origins[at].Day == day {
		return &m.origins[at]
	}
	if m.origins = append(m.origins, usage.OriginCount{Day: day, Kind: kind, ID: origin.ID}); len(m.origins) > fewOrigins {
		if m.index[kind] == nil {
			m.index[kind] = map[string]int{}
		}
		m.index[kind][origin.ID] = len(m.origins) - 1
	}
	return &m.origins[len(m.origins)-1]
}

// peek returns a copy of what has been counted. Its lists are not yet combined.
func (m *meter) peek(customer string) usage.Traffic {
	return usage.Traffic{Customer: customer, Samples: slices.Clone(m.samples), Origins: slices.Clone(m.origins), Settled: m.settled}
}

// take is peek, and empties the meter.
func (m *meter) take(customer string) usage.Traffic {
	traffic := m.peek(customer)
	if m.samples = m.samples[:0]; cap(m.samples) > lookBack {
		m.samples = nil
	}
	m.origins, m.settled = m.origins[:0], false
	for _, index := range m.index {
		clear(index)
	}
	for i := range m.seconds {
		if second := &m.seconds[i]; second.Requests > second.taken {
			traffic.Seconds = append(traffic.Seconds, usage.Second{At: second.At, Requests: second.Requests - second.taken})
			second.taken = second.Requests
		}
	}
	return traffic
}
