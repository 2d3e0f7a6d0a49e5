package admin

import (
	"cmp"
	"context"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/billing"
)

const forecastSlots = 30 * usage.SlotsPerDay

type forecastQuery struct {
	ObjectPath
	Tier string `query:"tier" doc:"The customer's own by default"`
}

type forecast struct {
	Tier             string   `json:"tier"`
	RPS              *float64 `json:"rps" doc:"null for a tier with no rate, which no slot is above"`
	Burst            *int64   `json:"burst"`
	Slots            int      `json:"slots" doc:"The 5-minute slots of 30 days, up to and with the running one"`
	SlotsActive      int      `json:"slots_active" doc:"Those with any traffic"`
	SlotsOverRate    int      `json:"slots_over_rate" doc:"Those whose average offered rate was above rps"`
	SlotsOverBurst   int      `json:"slots_over_burst" doc:"Those whose busiest second was above burst, of those whose peak is known"`
	SlotsWithoutPeak int      `json:"slots_without_peak" doc:"Those with traffic whose busiest second is unknown, as they were imported or ingested"`
	SlotsOver        int      `json:"slots_over" doc:"Those that were above either"`

	Quotas      []quotaForecast `json:"quotas" nullable:"false"`
	OtherLimits []string        `json:"other_limits" nullable:"false" doc:"The tier's named limits that are no quotas, for which there is no forecast"`
}

func (s *Server) serveForecast(ledger *billing.Ledger) {
	route(s, operation(usageReaders, "get-forecast", "GET /customers/{id}/forecast", "Count the last 30 days' slots in which a customer was above a tier"),
		func(_ context.Context, in *forecastQuery) (*reply[forecast], error) {
			p := s.policy.Current()
			c, ok := p.Customer(in.ID)
			if !ok {
				return nil, &policy.NotFoundError{Kind: policy.KindCustomer, ID: in.ID}
			}
			id := cmp.Or(in.Tier, c.Tier)
			if id == "" {
				return nil, badQuery("tier", "is required, since the customer has none")
			}
			t, ok := p.Tier(id)
			if !ok {
				return nil, badQuery("tier", "%v", &policy.NotFoundError{Kind: policy.KindTier, ID: id})
			}
			end := usage.SlotOf(s.now()) + 1
			samples, err := ledger.Samples(c.ID, end-usage.Slot(forecastSlots), end, forecastSlots)
			if err != nil {
				return nil, err
			}
			live, err := s.limits.Counters(s.now(), engine.CounterQuery{Identity: identity.Customer(c.ID)})
			f := forecastFor(t, samples)
			f.Quotas, f.OtherLimits = forecastLimits(s.now(), t, samples, live)
			return &reply[forecast]{f}, err
		})
}

func forecastFor(t *policy.Tier, samples []usage.Sample) forecast {
	f := forecast{Tier: t.ID, RPS: t.RPS, Slots: forecastSlots, SlotsActive: len(samples)}
	if t.RPS != nil {
		f.Burst = new(t.EffectiveBurst())
	}
	for _, sample := range samples {
		overRate, overBurst := t.ExceededBy(float64(sample.Requests)/usage.SlotSeconds), f.Burst != nil && sample.PeakRPS > *f.Burst
		// The busiest second is never below the average one, so a lower peak covers only some of the slot's requests.
		if !overBurst && sample.PeakRPS < (sample.Requests+usage.SlotSeconds-1)/usage.SlotSeconds {
			f.SlotsWithoutPeak++
		}
		if overRate {
			f.SlotsOverRate++
		}
		if overBurst {
			f.SlotsOverBurst++
		}
		if overRate || overBurst {
			f.SlotsOver++
		}
	}
	return f
}
