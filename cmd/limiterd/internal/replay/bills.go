package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/billing"
)

// bills holds customers' samples until their month ends.
type bills struct {
	policy   *policy.Policy
	samples  map[string][]usage.Sample
	firstDay map[string]usage.Day
	closed   []Bill
}

func newBills(p *policy.Policy) bills {
	return bills{policy: p, samples: map[string][]usage.Sample{}, firstDay: map[string]usage.Day{}, closed: []Bill{}}
}

// add takes whole hours' traffic, in order.
func (b *bills) add(traffic []usage.Traffic) {
	for _, t := range traffic {
		if _, seen := b.firstDay[t.Customer]; !seen {
			b.firstDay[t.Customer] = usage.DayOf(t.Samples[0].Slot.Time())
		}
		b.samples[t.Customer] = append(b.samples[t.Customer], t.Samples...)
	}
}

// close ranks the slots that the daemon would, less those before the logs' first line and after their last:
// nothing says that those were idle.
func (b *bills) close(month usage.Month, first, last time.Time) {
	for id, samples := range b.samples {
		from, end := billing.SlotsOf(month, b.firstDay[id])
		figure := billing.Summarize(samples, max(from, usage.SlotOf(first)), min(end, usage.SlotOf(last)+1))
		customer, _ := b.policy.Customer(id)
		b.closed = append(b.closed, Bill{
			Customer: id, Period: month.String(), Tier: customer.Tier,
			P95Requests: figure.P95Requests, P95RPS: figure.P95RPS(), P95OfferedRPS: figure.P95OfferedRPS(),
			Requests: figure.Requests, Denied: figure.Denied, Slots: figure.Slots,
			PeakRPS: slices.MaxFunc(samples, func(a, b usage.Sample) int { return cmp.Compare(a.PeakRPS, b.PeakRPS) }).PeakRPS,
		})
	}
	clear(b.samples)
}

func (b *bills) sorted() []Bill {
	slices.SortFunc(b.closed, func(x, y Bill) int {
		return cmp.Or(cmp.Compare(x.Period, y.Period), cmp.Compare(y.P95OfferedRPS, x.P95OfferedRPS), cmp.Compare(x.Customer, y.Customer))
	})
	return b.closed
}
