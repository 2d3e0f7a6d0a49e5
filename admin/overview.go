package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage/billing"
)

// overviewRows is how many customers each list of the overview names.
const overviewRows = 20

type overview struct {
	TrippedValves shortList[trippedValve] `json:"tripped_valves"`
	AboveTier     shortList[aboveTier]    `json:"above_tier" doc:"The furthest above first"`
}

type shortList[T any] struct {
	Items []T `json:"items" nullable:"false" doc:"The first 20"`
	Total int `json:"total"`
}

func shorten[T any](all []T) shortList[T] {
	return shortList[T]{append([]T{}, all[:min(len(all), overviewRows)]...), len(all)}
}

type trippedValve struct {
	Customer       string  `json:"customer"`
	Name           string  `json:"name"`
	SafetyValveRPS float64 `json:"safety_valve_rps"`
	HeldToRPS      float64 `json:"held_to_rps"`
}

type aboveTier struct {
	Customer      string  `json:"customer"`
	Name          string  `json:"name"`
	TierRPS       float64 `json:"tier_rps"`
	Period        string  `json:"period" doc:"The running month or the last finished one, whichever has the higher figure"`
	P95OfferedRPS float64 `json:"p95_offered_rps"`
}

func (s *Server) serveOverview(ledger *billing.Ledger) {
	route(s, operation(auth.Read, "get-overview", "GET /overview", "List the customers whose valve is tripped, and those whose p95 is above their tier"),
		func(context.Context, *none) (*reply[overview], error) {
			p := s.policy.Current()
			above, err := customersAboveTier(p, ledger)
			return &reply[overview]{overview{shorten(s.trippedValves(p)), shorten(above)}}, err
		})
}

func (s *Server) trippedValves(p *policy.Policy) (valves []trippedValve) {
	for _, id := range s.limits.TrippedValves(s.now()) {
		c, ok := p.Customer(id)
		if !ok {
			continue
		}
		threshold := cmp.Or(c.SafetyValveRPS, p.Settings().SafetyValveRPS)
		if threshold == nil {
			continue
		}
		valve := trippedValve{c.ID, c.Name, *threshold, *threshold}
		if t, ok := p.Tier(c.Tier); ok && t.RPS != nil {
			valve.HeldToRPS = *t.RPS
		}
		valves = append(valves, valve)
	}
	return valves
}

func customersAboveTier(p *policy.Policy, ledger *billing.Ledger) (above []aboveTier, err error) {
	for c := range p.Customers() {
		fit, err := ledger.TierFit(p, c)
		if err != nil {
			return nil, err
		}
		if fit != nil && fit.AboveTier {
			above = append(above, aboveTier{c.ID, c.Name, *fit.TierRPS, fit.Period, fit.P95OfferedRPS})
		}
	}
	slices.SortStableFunc(above, func(a, b aboveTier) int { return cmp.Compare(a.TierRPS/a.P95OfferedRPS, b.TierRPS/b.P95OfferedRPS) })
	return above, nil
}
