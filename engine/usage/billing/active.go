package billing

import (
	"maps"
	"sync"
	"time"

	"github.com/limiterd/limiterd/engine/usage"
)

// activeFor is how long after its last batch a customer stays in activeCustomers.
const activeFor = 32 * time.Second

// activeCustomers is what the Ledger remembers from one batch to the next about the customers that have traffic.
type activeCustomers struct {
	mu   sync.Mutex
	byID map[string]*activeCustomer
}

// activeCustomer is used only inside write transactions, apart from seen.
type activeCustomer struct {
	seen       time.Time
	checkedDay usage.Day // the latest that passed the dateCheck
	// seconds is a ring of its latest seconds, added up over all nodes. A batch that is half a minute late finds its
	// seconds gone, so its peak is that of its own node: maybe too low, but never too high.
	seconds [32]usage.Second
}

func (a *activeCustomers) get(customer string, now time.Time) *activeCustomer {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byID == nil {
		a.byID = map[string]*activeCustomer{}
	}
	if a.byID[customer] == nil {
		a.byID[customer] = &activeCustomer{}
	}
	a.byID[customer].seen = now
	return a.byID[customer]
}

func (a *activeCustomers) forgetIdle(now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.byID, func(_ string, c *activeCustomer) bool { return now.Sub(c.seen).Abs() > activeFor })
	if len(a.byID) == 0 {
		a.byID = nil // a map never shrinks
	}
}

func (c *activeCustomer) secondAt(at int64) *usage.Second {
	return &c.seconds[uint64(at)%uint64(len(c.seconds))]
}

// withPeak raises a sample's peak where the seconds of its batch add to those of earlier batches.
func (c *activeCustomer) withPeak(s usage.Sample, seconds []usage.Second) usage.Sample {
	for _, second := range seconds {
		if seen := c.secondAt(second.At); seen.At == second.At && usage.Slot(second.At/usage.SlotSeconds) == s.Slot {
			s.PeakRPS = max(s.PeakRPS, seen.Requests+second.Requests)
		}
	}
	return s
}

func (c *activeCustomer) addSeconds(seconds []usage.Second) {
	for _, second := range seconds {
		seen := c.secondAt(second.At)
		if seen.At != second.At {
			*seen = usage.Second{At: second.At}
		}
		seen.Requests += second.Requests
	}
}
