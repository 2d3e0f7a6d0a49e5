package usage_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/enginetest/seeded"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/activity"
)

func from(address string, d engine.Decision) engine.Decision {
	d.Addr = netip.MustParseAddr(address)
	return d
}

func session(n uint64) identity.ID { return identity.ID{Kind: identity.KindSession, Lo: n} }

func (n *node) callersAt(address string) string {
	_, callers, err := n.CallersAt(n.now, netip.MustParseAddr(address))
	n.ok(err)
	var items []string
	for _, c := range callers {
		items = append(items, fmt.Sprint(c.Identity, " ", c.Denials))
	}
	return strings.Join(items, ", ")
}

func TestAnAddressLeadsToItsCallersUntilRetention(t *testing.T) {
	n := newNode(t, "2024-01-10 12:00:00", "acme")
	n.edit(func(d *policy.Draft) error {
		_, err := d.PutBinding(policy.Binding{CIDR: "192.0.2.0/24", Customer: "acme"})
		return err
	})
	n.send(
		from("2001:db8:1:2::7", denied(session(1), 1)), from("2001:db8:1:2::8", served(identity.Publisher("p"), 1)),
		from("2001:db8:1:3::7", served(session(2), 1)), from("192.0.2.9", denied(acme(), 1)),
	)
	for id, count := range map[identity.ID]int64{session(1): 5, session(2): 4, ipv6("2001:db8:1::", 48): 3, acme(): 2} {
		n.AddBreach(engine.Breach{Time: n.now, Identity: id, Count: count})
		n.AddBreach(engine.Breach{Time: n.now, Identity: id, Count: 100, Shadow: true})
	}
	for range 3 {
		equal(t, "in a /64", n.callersAt("2001:db8:1:2::99"), "session:0000000000000001 5, ip:2001:db8:1::/48 3, ip:2001:db8:1:2::/64 0, publisher:p 0")
		equal(t, "in a customer's range", n.callersAt("192.0.2.10"), "customer:acme 2")
		n.restart(3 * day)
	}
	n.pass(0)
	equal(t, "after retention", n.callersAt("2001:db8:1:2::99"), "ip:2001:db8:1:2::/64 0")
	n.now = n.now.Add(-9 * day)
	equal(t, "what is left on disk", n.callersAt("2001:db8:1:2::99"), "ip:2001:db8:1:2::/64 0")
}

func TestInventedSessionsDoNotHideADeniedCaller(t *testing.T) {
	n := newNode(t, "2024-01-10 12:00:00")
	for i := range uint64(20_000) {
		n.send(from("203.0.113.1", served(session(i+1), 1)))
	}
	n.send(from("203.0.113.1", denied(identity.Publisher("p"), 1)))
	n.pass(0)
	callers := n.callersAt("203.0.113.1")
	equal(t, "sessions that were kept", strings.Count(callers, "session:"), usage.ShareOf(usage.StoredIdentities, usage.AnonymousParts))
	equal(t, "the denied publisher is listed", strings.Contains(callers, "publisher:p"), true)
}

func TestATokenShowsItsLastUse(t *testing.T) {
	n := newNode(t, "2024-01-10 12:00:00")
	key, d := &policy.Token{ID: "key", Publisher: "p"}, served(identity.Publisher("p"), 1)
	n.edit(func(d *policy.Draft) error {
		_, hash := policy.NewSecret()
		_, err := d.PutToken(policy.Token{ID: key.ID, Publisher: key.Publisher, SHA256: hash})
		return err
	})
	equal(t, "before any use", must(n.LastUsed(key)), nil)
	d.Origin = token("key")
	for range 2 {
		n.send(d)
		used := n.now
		equal(t, "in memory", *must(n.LastUsed(key)), used)
		n.restart(time.Second)
		n.pass(0)
		equal(t, "stored", *must(n.LastUsed(key)), used)
	}
	equal(t, "a later token with the same id", must(n.LastUsed(&policy.Token{ID: "key", Publisher: "p", Created: &n.now})), nil)
	n.edit(func(d *policy.Draft) error { return d.DeleteToken("key") })
	n.pass(day)
	equal(t, "a day after it was revoked", must(n.LastUsed(key)), nil)
}

func TestNetworksMatchAModel(t *testing.T) {
	n, random := newNode(t, "2024-01-10 12:00:00"), seeded.Rand(2, 4)
	first := usage.HourOf(n.now)
	model, addresses := map[netip.Prefix]activity.Network{}, map[identity.ID]bool{}
	for step := range 6000 {
		addr, bits := netip.AddrFrom4([4]byte{byte(random.IntN(4) * 85), 0, byte(random.IntN(9)), byte(random.IntN(256))}), 24
		if step%3 == 0 {
			addr, bits = netip.AddrFrom16([16]byte{0x20, 1, 5: byte(random.IntN(9)), 7: byte(random.IntN(99))}), 48
		}
		d, hour := served(identity.Address(addr, 64), 1+random.Int64N(5)), first+usage.Hour(random.IntN(4))
		if d.Allowed = random.IntN(4) > 0; bits == 48 {
			d.Site = identity.SiteOf(addr)
		}
		n.Record(hour.Time(), []engine.Decision{d, served(acme(), 1)})
		if d.Allowed && d.Cost > 1 && step%7 == 0 {
			n.RecordSettle(n.now, engine.Settlement{CheckedAt: hour.Time(), Identity: d.Identity, Site: d.Site, Source: d.Source, FirstCost: d.Cost, Cost: 1})
			d.Cost = 1
		}
		if prefix := must(addr.Prefix(bits)); hour < first+3 {
			sum := model[prefix]
			if sum.Prefix, sum.Requests = prefix, sum.Requests+d.Cost; !d.Allowed {
				sum.Denied += d.Cost
			}
			if !addresses[d.Identity] {
				addresses[d.Identity] = true
				sum.Addresses++
			}
			model[prefix] = sum
		}
		if step == 3000 {
			n.restart(0)
		}
	}
	want := slices.SortedFunc(maps.Values(model), func(a, b activity.Network) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), a.Prefix.Addr().Compare(b.Prefix.Addr()))
	})
	for range 2 { // with half of it in memory, and then with all stored
		var after *activity.Network
		for page := range slices.Chunk(want, 16) {
			if got := must(n.Networks(t.Context(), first, first+3, after, 16)); !slices.Equal(got, page) {
				t.Fatalf("after %+v:\n got %+v\nwant %+v", after, got, page)
			}
			after = &page[len(page)-1]
		}
		n.restart(0)
	}
}
