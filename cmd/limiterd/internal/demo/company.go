package demo

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
)

// company is a made-up customer.
type company struct {
	name, tier string
	state      policy.State
	pace
	valve *float64
}

func companies() []company {
	const measured, enforced = policy.Evaluation, policy.Enforcement
	return []company{
		{"Larkspur Cloud", "enterprise", enforced, pace{rps: 62, swing: 0.35, noon: 15}, nil},
		{"Tidewater CI", "scale", measured, pace{rps: 48, swing: 0.6, noon: 13}, nil},
		{"Quillfeather AI", "growth", measured, pace{rps: 44, swing: 0.15, noon: 20}, new(20.0)},
		{"Basalt Systems", "scale", enforced, pace{rps: 24, swing: 0.5, noon: 11}, nil},
		{"Juniper Freight", "growth", enforced, pace{rps: 17, swing: 0.55, noon: 10}, nil},
		{"Marrow & Pine", "growth", enforced, pace{rps: 9, swing: 0.6, noon: 16}, nil},
		{"Oxbow Analytics", "growth", measured, pace{rps: 8, swing: 0.7, noon: 2}, nil},
		{"Kestrel Bank", "scale", enforced, pace{rps: 7, swing: 0.8, noon: 12}, nil},
		{"Fennel Health", "starter", measured, pace{rps: 6, swing: 0.5, noon: 17}, nil},
		{"Nordlys Energi", "growth", enforced, pace{rps: 5, swing: 0.4, noon: 10}, nil},
		{"Sable Robotics", "", measured, pace{rps: 4, swing: 0.6, noon: 5}, nil},
		{"Atelier Möwe", "starter", enforced, pace{rps: 2, swing: 0.8, noon: 12}, nil},
		{"Copperleaf Games", "starter", measured, pace{rps: 1.8, swing: 0.5, noon: 21}, nil},
		{"Harrow University", "starter", measured, pace{rps: 1.2, swing: 0.9, noon: 14}, nil},
		{"Ibis Telecom", "", measured, pace{rps: 0.9, swing: 0.3, noon: 8}, nil},
		{"Wren Studio", "starter", enforced, pace{rps: 0.3, swing: 0.95, noon: 18}, nil},
	}
}

func (c *company) id() string { return policy.Slug(c.name) }

// officeOf is the nth company's IPv4 range. All ranges here are reserved for tests and documentation.
func officeOf(n int) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 18, byte(8 * n), 0}), 24)
}

func makePolicy(store *policy.Store, now time.Time) error {
	_, err := store.Update(adminName, func(d *policy.Draft) error {
		var errs []error
		keep := func(_ any, err error) { errs = append(errs, err) }

		keep(d.PutTier(policy.Tier{Name: "Starter", RPS: new(5.0)}))
		keep(d.PutTier(policy.Tier{Name: "Growth", RPS: new(20.0)}))
		keep(d.PutTier(policy.Tier{Name: "Scale", RPS: new(60.0)}))
		keep(d.PutTier(policy.Tier{Name: "Enterprise", RPS: new(150.0), Burst: new(int64(1000))}))
		for n, c := range companies() {
			keep(d.PutCustomer(policy.Customer{Name: c.name, Tier: c.tier, State: c.state, SafetyValveRPS: c.valve, Contact: "ops@" + c.id() + ".example"}))
			keep(d.PutBinding(policy.Binding{Customer: c.id(), CIDR: officeOf(n).String(), Note: "Offices and VPN"}))
			keep(d.PutBinding(policy.Binding{Customer: c.id(), CIDR: fmt.Sprintf("2001:db8:%x::/48", 0xc00+n), Note: "Build farm"}))
			if n < 4 {
				_, hash := policy.NewSecret()
				keep(d.PutToken(policy.Token{Customer: c.id(), SHA256: hash, Note: "Hosted runners"}))
				_, hash = policy.NewSecret()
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

func rules(now time.Time) []policy.Rule {
	return []policy.Rule{
		{ID: "block-crawler", Identities: []string{"ip:" + blockedCrawler}, Limit: policy.Window(0, 0), Expires: new(now.AddDate(0, 0, 3).Truncate(time.Hour))},
		{ID: "health", Path: "/healthz", Exempt: true},
		{ID: "login", Methods: []string{"POST"}, Path: "/login", Limit: policy.Window(10, 300)},
		{ID: "export", Path: "/api/export", Cost: new(int64(25))},
		{ID: "search-trial", Path: "/api/search", Limit: policy.Window(30, 60), Shadow: true},
	}
}
