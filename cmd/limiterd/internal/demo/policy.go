package demo

import (
	"encoding/hex"
	"errors"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
)

func tiers() []policy.Tier {
	monthly := func(count int64) map[string]*policy.Limit {
		return map[string]*policy.Limit{"monthly": {Count: &count, Period: policy.Month}}
	}
	return []policy.Tier{
		{Name: "Starter", RPS: new(5.0), Price: "49.00", Limits: map[string]*policy.Limit{"daily": {Count: new(int64(400_000)), Period: policy.Day}}},
		{Name: "Growth", RPS: new(20.0), Price: "249.00", Limits: monthly(50_000_000)},
		{Name: "Scale", RPS: new(60.0), Price: "790.00", Limits: monthly(150_000_000)},
		{Name: "Enterprise", RPS: new(150.0), Burst: new(int64(1000)), Price: "2400.00"},
	}
}

// putPlans adds what the bill depends on: the tiers and the customers.
func putPlans(d *policy.Draft) error {
	var errs []error
	keep := func(_ any, err error) { errs = append(errs, err) }
	for _, tier := range tiers() {
		keep(d.PutTier(tier))
	}
	for _, c := range companies() {
		keep(d.PutCustomer(policy.Customer{Name: c.name, Tier: c.tier, State: c.state, SafetyValveRPS: c.valve, Contact: "ops@" + c.id() + ".example"}))
	}
	return errors.Join(errs...)
}

func makePolicy(store *policy.Store, now time.Time) error {
	_, err := store.Update(adminName, func(d *policy.Draft) error {
		if err := putPlans(d); err != nil {
			return err
		}
		var errs []error
		keep := func(_ any, err error) { errs = append(errs, err) }
		for n, c := range companies() {
			origins := c.origins(n)
			keep(d.PutBinding(policy.Binding{ID: origins[0].id, Customer: c.id(), CIDR: officeOf(n).String(), Note: "Offices and VPN"}))
			keep(d.PutBinding(policy.Binding{ID: origins[1].id, Customer: c.id(), CIDR: buildFarmOf(n).String(), Note: "Build farm"}))
			if n < tokenHolders {
				sum := identity.HashToken(origins[2].Token)
				keep(d.PutToken(policy.Token{ID: origins[2].id, Customer: c.id(), SHA256: hex.EncodeToString(sum[:]), Note: "Hosted runners"}))
				_, hash := policy.NewSecret()
				keep(d.PutToken(policy.Token{Publisher: publisherName(n), SHA256: hash, Note: "Release pipeline", Expires: new(now.AddDate(0, n+1, 0).Truncate(time.Hour))}))
			}
		}
		for _, rule := range rules(now) {
			keep(d.PutRule(rule))
		}
		settings := *d.Settings()
		settings.ActionMessage = "You have used this hour's free allowance. Publishers and registered companies get far more."
		settings.ActionURL, settings.SessionCookie = "https://registry.example/plans", "session"
		keep(d.PutSettings(settings))
		return errors.Join(errs...)
	})
	return err
}

func scheduleEnforcement(store *policy.Store, now time.Time) error {
	_, err := store.Update(adminName, func(d *policy.Draft) error {
		current, _ := d.Customer(outgrown)
		c := *current
		c.EnforceAt = new((usage.DayOf(now) + 14).Time())
		_, err := d.PutCustomer(c)
		return err
	})
	return err
}

func rules(now time.Time) []policy.Rule {
	return []policy.Rule{
		{ID: "block-crawler", Identities: []string{"ip:" + blockedCrawler}, Limit: policy.Window(0, 0), Expires: new(now.AddDate(0, 0, 3).Truncate(time.Hour))},
		{ID: "health", Path: "/healthz", Exempt: true},
		{ID: "login", Methods: []string{"POST"}, Path: "/login", Limit: policy.Window(10, 300)},
		{ID: "per-package", Methods: []string{"PUT"}, Path: "/api/packages/{name}", Limit: &policy.Limit{Count: new(int64(20)), Seconds: 60, Per: []string{"param:name"}}},
		{ID: "export", Path: "/api/export", Cost: new(int64(25))},
		{ID: "search-trial", Path: "/api/search", Limit: policy.Window(30, 60), Shadow: true},
	}
}
