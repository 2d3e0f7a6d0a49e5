package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

func settleAtNode(t *testing.T, d *rig.Daemon, ticket any, cost int) bool {
	t.Helper()
	return rig.Call(t, "POST", d.URL("/v1/settle"), map[string]any{"ticket": ticket, "cost": cost}).Want(200).Object()["settled"] == true
}

// wantPlansShared tries a quota, a cap on concurrency, debt, a refund and a keyed limit, each across the nodes.
func (n *nodeSet) wantPlansShared() {
	t, a, b, c := n.t, n.all[0], n.all[1], n.all[2]
	t.Helper()
	n.edit("POST", "/tiers", `{"id": "pro", "name": "Pro", "limits": {"monthly": {"count": 1000, "period": "month"}, "open": {"concurrent": 2}}}`)
	n.edit("POST", "/rules", `{"id": "login", "path": "/login", "limit": {"count": 5, "seconds": 3600, "per": ["key:account"]}}`)

	const check = `{"publisher": "planned", "tier": "pro"}`
	first, second := a.Check(check).Want(200).Object()["ticket"], b.Check(check).Want(200).Object()["ticket"]
	if denial := c.Check(check).Want(429).Object(); denial["limit_name"] != "tier:open" {
		t.Errorf("a third at once: %v", denial)
	}
	if !settleAtNode(t, c, first, 1500) || settleAtNode(t, b, first, 0) || settleAtNode(t, a, first, 0) || !settleAtNode(t, a, second, 0) {
		t.Error("a ticket did not count exactly once")
	}
	if denial := b.Check(check).Want(429).Object(); denial["limit_name"] != "tier:monthly" {
		t.Errorf("in debt: %v", denial)
	}
	rig.Call(t, "POST", c.URL("/v1/settle"), map[string]any{"ticket": strings.Repeat("A", 120)}).Want(422)

	login := func(ip string) string {
		return fmt.Sprintf(`{"ip": %q, "path": "/login", "keys": {"account": "ada"}, "settle": true}`, ip)
	}
	var ticket any
	for i := range 5 {
		ticket = n.all[i%3].Check(login(n.newCaller())).Want(200).Object()["ticket"]
	}
	denied := n.newCaller()
	c.Check(login(denied)).Want(429)
	if left := a.Check(checkOf(denied, 1)).Want(200).Object()["remaining"]; left != 99.0 {
		t.Errorf("a denied login has left its caller %v", left)
	}
	settleAtNode(t, a, ticket, 0)
	rig.Eventually(t, "the refund to show", func() bool { return c.Check(login(denied)).Status == 200 })
	b.Check(login(denied)).Want(429)
}

func TestNodesSharePlansAndAQuotaOutlivesRedis(t *testing.T) {
	t.Parallel()
	server := startRedis(t, "redis-server")
	n := startNodes(t, server.url())
	n.wantPlansShared()

	// Only one follower sees this publisher, and it is gone when Redis comes back empty.
	check := func(cost int) string { return fmt.Sprintf(`{"publisher": "big", "tier": "pro", "cost": %d}`, cost) }
	gone := n.all[2]
	settleAtNode(t, gone, gone.Check(check(900)).Want(200).Object()["ticket"], 990)
	gone.Stop()
	gone.Restart()
	awaitBacklog(t, gone, false)
	gone.Kill()
	n.all[0].Stop()
	server.Kill()
	server.start()
	n.all[0].Restart()
	rig.Eventually(t, "the quota to be back", func() bool {
		for _, status := range n.all[1].Admin("GET", "/counters?identity=publisher:big&tier=pro", nil).Want(200).Items() {
			if status["limit_name"] == "tier:monthly" {
				return status["used"] == 990.0
			}
		}
		return false
	})
	n.all[1].Check(check(11)).Want(429)
	n.all[1].Check(check(10)).Want(200)
}

func TestABlockAndAResetReachEveryNode(t *testing.T) {
	t.Parallel()
	n := startNodes(t, startRedis(t, "redis-server").url())
	primary, spent, blocked := n.all[0], n.newCaller(), n.newCaller()
	wantEverywhere := func(ip string, status int, limit string) {
		t.Helper()
		for i, d := range n.all {
			if got := d.Check(checkOf(ip, 1)).Want(status).Object()["limit_name"]; got != limit {
				t.Errorf("node %d names %v, want %s", i, got, limit)
			}
		}
	}
	n.all[1].Check(checkOf(spent, 100)).Want(200)
	wantEverywhere(spent, 429, "anonymous_hourly")
	wantEverywhere(blocked, 200, "anonymous_hourly")

	n.edit("POST", "/rules", fmt.Sprintf(`{"id": "block", "identities": ["ip:%s"], "limit": {"count": 0}}`, blocked))
	wantEverywhere(blocked, 429, "rule:block")
	n.all[2].Admin("DELETE", "/counters?identity=ip:"+spent, nil).Want(409)
	primary.Admin("DELETE", "/counters?identity=ip:"+blocked, nil).Want(409)
	primary.Admin("DELETE", "/counters?identity=ip:"+spent, nil).Want(204)
	n.await("see the reset", func(d *rig.Daemon) bool { return d.Check(checkOf(spent, 1)).Status == 200 })
	wantEverywhere(blocked, 429, "rule:block")

	// A restarted follower has a copy from before the reset, and must not bring it back.
	n.all[1].Check(checkOf(spent, 97)).Want(200)
	n.all[1].Stop()
	primary.Admin("DELETE", "/counters?identity=ip:"+spent, nil).Want(204)
	n.all[1].Restart()
	n.awaitSharing(true)
	n.all[1].Check(checkOf(spent, 100)).Want(200)
	wantEverywhere(blocked, 429, "rule:block")

	n.edit("DELETE", "/rules/block", "")
	if allowed := n.flood(120, checkOf(blocked, 1)); allowed != 97 {
		t.Errorf("a caller that had used 3 got %d after its block", allowed)
	}
}
