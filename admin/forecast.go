package admin

import (
	"cmp"
	"context"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
)

const (
	slotLength    = 5 * time.Minute
	forecastSlots = int(30 * 24 * time.Hour / slotLength)
)

type forecastQuery struct {
	ObjectPath
	Tier string `query:"tier" doc:"The customer's own by default"`
}

type forecast struct {
	Tier           string  `json:"tier"`
	RPS            float64 `json:"rps"`
	Burst          int64   `json:"burst"`
	Slots          int     `json:"slots" doc:"The 5-minute slots of 30 days, up to and with the running one"`
	SlotsActive    int     `json:"slots_active" doc:"Those with any traffic"`
	SlotsOverRate  int     `json:"slots_over_rate" doc:"Those whose average offered rate was above rps"`
	SlotsOverBurst int     `json:"slots_over_burst" doc:"Those whose busiest second was above burst; imported slots have none"`
	SlotsOver      int     `json:"slots_over" doc:"Those that were above either"`
}

func (s *Server) serveForecast(ledger *usage.Ledger) {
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
			if t.RPS == nil {
				return nil, badQuery("tier", "tier %q has no rps to compare the traffic with", id)
			}
			end := usage.SlotOf(s.now()) + 1
			samples, err := ledger.Samples(c.ID, end-usage.Slot(forecastSlots), end, forecastSlots)
			return &reply[forecast]{forecastFor(t, samples)}, err
		})
}

func forecastFor(t *policy.Tier, samples []usage.Sample) forecast {
	f := forecast{Tier: t.ID, RPS: *t.RPS, Burst: t.EffectiveBurst(), Slots: forecastSlots, SlotsActive: len(samples)}
	for _, sample := range samples {
		overRate, overBurst := float64(sample.Requests)/slotLength.Seconds() > f.RPS, sample.PeakRPS > f.Burst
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
