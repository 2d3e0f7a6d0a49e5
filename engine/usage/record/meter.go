package record

import (
	"slices"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
)

// lookBack is how many of its latest periods a caller's record searches. Time rarely steps back, and a period
// that gets a second entry is added up later.
const lookBack = 16

// meter counts one customer's samples, and what each binding and token added to them.
type meter struct {
	samples []usage.Sample
	seconds [8]meteredSecond // a ring, because concurrent requests arrive a little out of order
	settled bool

	origins []usage.OriginCount
	latest  int                                   // the entry of origins that was last added to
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
	if m.latest < len(m.origins) {
		if o := &m.origins[m.latest]; o.Day == day && o.Kind == kind && o.ID == origin.ID {
			return o
		}
	}
	at, found := m.index[kind][origin.ID]
	if !found || m.origins[at].Day != day {
		if m.index[kind] == nil {
			m.index[kind] = map[string]int{}
		}
		at = len(m.origins)
		m.index[kind][origin.ID] = at
		m.origins = append(m.origins, usage.OriginCount{Day: day, Kind: kind, ID: origin.ID})
	}
	m.latest = at
	return &m.origins[at]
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
