package enginetest

import (
	"encoding/json"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

const ticketLifetime = 40 * time.Second

// testPolicy has every kind of limit, in a tier and in stacked rules. limits says the same to the model.
func testPolicy(t testing.TB) *policy.Policy {
	d := policy.Default().Edit()
	put(t, d.PutSettings, *d.Settings(), `{"anonymous_hourly": 150, "safety_valve_rps": null, "ticket_seconds": 40}`)
	put(t, d.PutTier, policy.Tier{}, `{"name": "plan", "rps": 2, "burst": 25, "limits": {
		"daily": {"count": 250, "period": "day"}, "monthly": {"count": 600, "period": "month"},
		"calls": {"count": 70, "period": "week", "unit": "requests"},
		"recent": {"count": 90, "seconds": 600}, "slots": {"concurrent": 3}}}`)
	put(t, d.PutCustomer, policy.Customer{}, `{"name": "held", "tier": "plan", "state": "ENFORCEMENT"}`)
	put(t, d.PutCustomer, policy.Customer{}, `{"name": "measured", "tier": "plan"}`)
	put(t, d.PutRule, policy.Rule{}, `{"id": "account", "limit": {"count": 40, "seconds": 120, "per": ["key:account"]}}`)
	put(t, d.PutRule, policy.Rule{}, `{"id": "route", "path": "/models", "limit": {"concurrent": 4, "per": ["all"]}}`)
	put(t, d.PutRule, policy.Rule{}, `{"id": "pair", "path": "/models/{model}", "limit": {"count": 60, "period": "day", "per": ["caller", "param:model"]}}`)
	p, _ := d.Finish()
	return p
}

func put[T any](t testing.TB, into func(T) (*T, error), object T, fields string) {
	t.Helper()
	// Through JSON, so that the copy shares no pointer with the defaults.
	text, err := json.Marshal(object)
	var edited T
	for _, part := range [][]byte{text, []byte(fields)} {
		if err == nil {
			err = json.Unmarshal(part, &edited)
		}
	}
	if err == nil {
		_, err = into(edited)
	}
	if err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
}

type limits struct {
	anonymous, enforced, evaluated []*modelLimit
	account, route, pair           *modelLimit
}

func newLimits() limits {
	quotas := []*modelLimit{quota("tier:daily", 250, false, dayOf), quota("tier:monthly", 600, false, monthOf), quota("tier:calls", 70, true, weekOf)}
	l := limits{
		anonymous: []*modelLimit{window("anonymous_hourly", 150, time.Hour)},
		enforced:  append(quotas, bucket("tier", 2, 25), window("tier:recent", 90, 10*time.Minute), concurrency("tier:slots", 3)),
		account:   window("rule:account", 40, 2*time.Minute),
		route:     concurrency("rule:route", 4),
		pair:      quota("rule:pair", 60, false, dayOf),
	}
	for _, q := range quotas {
		counted := *q
		counted.countOnly = true
		l.evaluated = append(l.evaluated, &counted)
	}
	return l
}

// draw makes a random request, and says what the model charges it to.
func (l *limits) draw(random *rand.Rand) (r engine.Request, caller identity.ID, uses []use) {
	var usual []*modelLimit
	switch random.IntN(4) {
	case 0:
		r.Peer = netip.MustParseAddr("192.0.2.1")
		caller, usual = identity.Address(r.Peer, 0), l.anonymous
	case 1:
		r.Publisher, r.Tier = "p", "plan"
		caller, usual = identity.Publisher("p"), l.enforced
	case 2:
		r.Customer = "held"
		caller, usual = identity.Customer("held"), l.enforced
	default:
		r.Customer = "measured"
		caller, usual = identity.Customer("measured"), l.evaluated
	}
	for _, limit := range usual {
		uses = append(uses, use{limit, caller.String()})
	}
	account := caller.String()
	if n := random.IntN(3); n > 0 {
		account = []string{"alice", "bob"}[n-1]
		r.Keys = []engine.Field{{Name: "account", Value: account}}
	}
	uses = append(uses, use{l.account, account})
	if n := random.IntN(4); n < 2 {
		model := []string{"large", "small"}[n]
		r.Path = "/models/" + model
		uses = append(uses, use{l.route, ""}, use{l.pair, caller.String() + " " + model})
	}
	r.Cost, r.Settle = 1+random.Int64N(6), true
	return r, caller, uses
}
