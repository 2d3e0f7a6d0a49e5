package billing

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// Pricing is what the tiers said of a period when it ended. A finished month stores it, so no later edit changes it.
type Pricing struct {
	TierName        string
	TierRPS         float64 // 0 for no tier, or for one with no rate
	Price, Currency string  // of a month only
	AboveTier       bool

	CoveringTier, CoveringTierName string
}

// tierCatalog is all the tiers at one time.
type tierCatalog struct {
	Currency string         `json:"currency"`
	Tiers    []*policy.Tier `json:"tiers"`
}

func catalogOf(p *policy.Policy) *tierCatalog {
	return &tierCatalog{p.Settings().Currency, slices.Collect(p.Tiers())}
}

// price sets a summary's Pricing from its tier and its p95.
func (c *tierCatalog) price(s *PeriodSummary) {
	s.Pricing = Pricing{}
	if at := slices.IndexFunc(c.Tiers, func(t *policy.Tier) bool { return t.ID == s.Tier }); at >= 0 {
		tier := c.Tiers[at]
		if s.TierName = tier.Name; tier.RPS != nil {
			s.TierRPS = *tier.RPS
		}
		if _, isMonth := s.Period.(usage.Month); isMonth && tier.Price != "" {
			s.Price, s.Currency = tier.Price, c.Currency
		}
	}
	c.compare(s)
}

// compare sets the part of a summary's Pricing that depends on its p95.
func (c *tierCatalog) compare(s *PeriodSummary) {
	s.AboveTier = (&policy.Tier{RPS: orNull(s.TierRPS)}).ExceededBy(s.P95OfferedRPS())
	s.CoveringTier, s.CoveringTierName = "", ""
	if tier, ok := policy.CoveringTier(slices.Values(c.Tiers), s.P95OfferedRPS()); ok && s.Slots > 0 {
		s.CoveringTier, s.CoveringTierName = tier.ID, tier.Name
	}
}

// catalogAt returns the tiers that judge a customer's period that ends before a day: those at its end or, for
// history from before the customer was created, those of its first day.
func (tx *ledgerTx) catalogAt(s *billingState, end usage.Day) (*tierCatalog, error) {
	return tx.catalogBefore(max(end, s.created()+1))
}

// catalogBefore returns the tiers as they were just before a day began.
func (tx *ledgerTx) catalogBefore(end usage.Day) (catalog *tierCatalog, err error) {
	catalog = &tierCatalog{}
	scanErr := tx.Scan(tiersTable, tables.TimeKey(end, 0), true, func(key, data []byte) bool {
		day, _ := tables.ParseTimeKey[usage.Day](key)
		if tx.catalogs[day] == nil {
			tx.catalogs[day], err = catalog, json.Unmarshal(data, catalog)
		}
		catalog = tx.catalogs[day]
		return false
	})
	return catalog, cmp.Or(scanErr, err)
}

// storeCatalog notes the tiers of a day. The first that are ever stored also stand for all earlier days, under day 0,
// so that edits on that day do not reach the months that an older release closed.
func (tx *ledgerTx) storeCatalog(day usage.Day, data []byte) error {
	var latest string
	err := tx.Scan(tiersTable, tables.TimeKey(day+1, 0), true, func(_, stored []byte) bool {
		latest = string(stored)
		return false
	})
	if err != nil || latest == string(data) {
		return err
	}
	if latest == "" {
		day = 0
	}
	return tx.Put(tiersTable, tables.TimeKey(day, 0), data)
}
