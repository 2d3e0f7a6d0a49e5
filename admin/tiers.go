package admin

import (
	"context"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/engine/policy"
)

// tier is a tier as callers see it.
type tier struct {
	ID           string                   `json:"id"`
	Name         string                   `json:"name"`
	RPS          *float64                 `json:"rps" doc:"null if the tier has no bucket"`
	Burst        *int64                   `json:"burst" doc:"The burst in effect; null with no rps"`
	BurstDerived bool                     `json:"burst_derived" doc:"No burst is set, so it follows rps"`
	Unit         policy.Unit              `json:"unit" enum:"cost,requests" doc:"What the bucket counts"`
	Limits       map[string]*policy.Limit `json:"limits" doc:"Further limits, by name"`
	Price        string                   `json:"price" doc:"For a month, in the currency of the settings; empty for none"`
}

func showTier(t *policy.Tier) tier {
	shown := tier{ID: t.ID, Name: t.Name, RPS: t.RPS, Unit: t.Unit, Limits: t.Limits, Price: t.Price}
	if t.RPS != nil {
		shown.Burst, shown.BurstDerived = new(t.EffectiveBurst()), t.Burst == nil
	}
	return shown
}

func (s *Server) serveTiers() {
	tiers := resource[policy.Tier, tier]{
		Server: s, kind: policy.KindTier, get: objects.Tier, put: (*policy.Draft).PutTier, remove: (*policy.Draft).DeleteTier,
		view:     showTier,
		readOnly: []string{"burst_derived"},
	}
	tiers.serveCreate()
	tiers.serveObjects()
	route(s, operation(policyReaders|auth.Customers, "list-tiers", "GET /tiers", "List the tiers, by id"), func(_ context.Context, in *SearchQuery) (*reply[countedPage[tier]], error) {
		var found []*policy.Tier
		matches := in.matcher()
		for t := range s.policy.Current().Tiers() {
			if matches(t.ID, t.Name) {
				found = append(found, t)
			}
		}
		return tiers.list(in.PageQuery, found, func(t *policy.Tier) string { return t.ID })
	})
}
