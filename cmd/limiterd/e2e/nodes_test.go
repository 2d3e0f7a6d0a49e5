package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

const acmeCheck = `{"ip": "192.0.2.1"}`

func TestNodesActAsOne(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"redis-server", "valkey-server"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			n := startNodes(t, startRedis(t, program).url())
			primary, follower := n.all[0], n.all[1]
			ip := n.wantExact()

			n.edit("PATCH", "/settings", `{"anonymous_hourly": 103}`)
			if allowed := n.flood(30, checkOf(ip, 1)); allowed != 3 {
				t.Errorf("a limit raised by 3 admitted %d more", allowed)
			}
			primary.Admin("DELETE", "/counters?identity=ip:"+ip, nil).Want(204)
			admitted := 0
			rig.Eventually(t, "the reset to reach a follower", func() bool {
				admitted++
				return follower.Check(checkOf(ip, 1)).Status == 200
			})

			// Each request is small enough for a node to pass it without asking Redis.
			n.edit("PATCH", "/customers/acme", `{"safety_valve_rps": 20}`)
			offered := 0
			for i := 0; primary.Admin("GET", "/customers/acme", nil).Object()["valve_tripped"] != true; i++ {
				n.all[i%3].Check(`{"ip": "192.0.2.1", "cost": 8}`)
				offered += 8
			}
			n.await("log the trip", func(d *rig.Daemon) bool { return d.LogLines("event", "safety_valve_tripped") != nil })
			primary.Admin("DELETE", "/counters?identity=customer:acme", nil).Want(204)
			n.await("see the valve closed", func(d *rig.Daemon) bool {
				return d.Admin("GET", "/customers/acme", nil).Object()["valve_tripped"] == false
			})

			if refusal := follower.Admin("PATCH", "/settings", `{"shadow": true}`).Want(409); !strings.Contains(refusal.Body, primary.AdminURL("")) {
				t.Errorf("a follower does not say where to go: %s", refusal.Body)
			}
			rig.Eventually(t, "three healthy nodes with every decision", func() bool {
				decisions, nodes := 0.0, primary.Admin("GET", "/nodes", nil).Items()
				for _, node := range nodes {
					if node["health"] == "ok" {
						decisions += node["allowed"].(float64) + node["denied"].(float64)
					}
				}
				return len(nodes) == 3 && int(decisions) == 630+admitted+offered/8
			})

			// A follower that stops hands over all that it has.
			for _, d := range n.all[1:] {
				d.Stop()
				if lines := d.LogLines("message", "some usage has not reached the primary: it goes at the next start with this data folder"); lines != nil {
					d.Restart() // a busy machine outlasted its patience
					awaitBacklog(t, d, false)
					d.Stop()
				}
			}
			n.awaitUsage(int64(offered))
			primary.Restart() // which stores its own last breaches
			denied := int64(500 + 27 + admitted - 1)
			if got := usageTotals(primary, "/identities?identity=ip:"+ip); got != [2]int64{int64(630 + admitted), denied} {
				t.Errorf("hourly counts: %v, want %d with %d denied", got, 630+admitted, denied)
			}
			for _, breach := range primary.Admin("GET", "/breaches?identity=ip:"+ip, nil).Want(200).Items() {
				denied -= int64(breach["count"].(float64))
			}
			if denied != 0 {
				t.Errorf("the breaches miss %d denials", denied)
			}
		})
	}
}

func TestFollowersOutlastThePrimaryAndRedis(t *testing.T) {
	t.Parallel()
	server := startRedis(t, "redis-server")
	n := startNodes(t, server.url())
	primary, follower := n.all[0], n.all[1]
	token := primary.Admin("POST", "/tokens", `{"publisher": "7"}`).Want(201).Object()["token"].(string)
	n.edit("PATCH", "/settings", `{"action_message": "Write to us."}`)
	if strings.Contains(server.cli("HGETALL", "limiterd:{nodes}:head"), token[len(token)-12:]) {
		t.Error("Redis holds a token")
	}
	n.flood(30, acmeCheck)
	n.awaitUsage(30)

	// Redis takes a follower's usage, and loses it before the primary is back.
	primary.Stop()
	follower.Check(`{"ip": "192.0.2.1", "cost": 5}`).Want(200)
	follower.Restart()
	rig.Eventually(t, "an upload in Redis", func() bool { return server.cli("KEYS", "limiterd:{nodes}:usage:*") != "" })
	server.Kill()
	follower.Kill()

	follower.Restart()
	if got := follower.Check(`{"token": "` + token + `"}`).Want(200).Object(); got["identity"] != "publisher:7" {
		t.Errorf("a follower that starts alone has lost its policy: %v", got)
	}
	follower.Check(`{"ip": "192.0.2.1", "cost": 7}`).Want(200)
	awaitBacklog(t, follower, true)
	if metrics := rig.Call(t, "GET", follower.URL("/metrics"), nil).Body; strings.Contains(metrics, "\nlimiterd_follower_backlog_batches 0\n") {
		t.Error("the metrics show no backlog")
	}

	// The followers refill an empty Redis, and keep it for the primary that is away.
	newcomer := rig.Start(t, nodeConfig(server.url(), "--follower"))
	rig.Call(t, "GET", newcomer.URL("/readyz"), nil).Want(503)
	server.start()
	rig.Eventually(t, "a new follower to be ready", func() bool { return rig.Call(t, "GET", newcomer.URL("/readyz"), nil).Status == 200 })
	newcomer.Admin("GET", "/customers/acme", nil).Want(200)
	refusedNode(t, nodeConfig(server.url()), "second primary", "another database")

	primary.Restart()
	n.awaitUsage(42)
	awaitBacklog(t, follower, false)
	server.cli("FLUSHALL")
	n.all = append(n.all, rig.Start(t, nodeConfig(server.url(), "--follower")))
	n.await("know the customer", func(d *rig.Daemon) bool { return d.Admin("GET", "/customers/acme", nil).Status == 200 })
	n.awaitShared()
	n.awaitUsage(42)
}

func TestALostPrimaryIsReplacedFromItsBackup(t *testing.T) {
	t.Parallel()
	server := startRedis(t, "redis-server")
	n := startNodes(t, server.url())
	lost, follower := n.all[0], n.all[1]
	n.flood(30, acmeCheck)
	n.awaitUsage(30)
	backup := filepath.Join(t.TempDir(), "backup.db")
	if err := os.WriteFile(backup, []byte(lost.Admin("GET", "/backup", nil).Want(200).Body), 0o600); err != nil {
		t.Fatal(err)
	}
	n.edit("PATCH", "/settings", `{"anonymous_hourly": 7}`)

	config := nodeConfig(server.url(), "--advertise-url", "https://limits.example.com")
	config.Data = filepath.Join(t.TempDir(), "data")
	rig.Run(t, "restore", backup, "--data", config.Data).Want(0)
	refusedNode(t, config, "second primary", lost.AdminURL(""), "--follower")
	refusedNode(t, nodeConfig(server.url(), "--take-over"), "second primary")

	lost.Kill()
	follower.Check(`{"ip": "192.0.2.1", "cost": 5}`).Want(200)
	n.all[0] = rig.Start(t, config)
	n.await("have the backup's policy", func(d *rig.Daemon) bool {
		return d.Admin("GET", "/settings", nil).Object()["anonymous_hourly"] == 100.0
	})
	n.awaitUsage(35)
	if refusal := follower.Admin("DELETE", "/customers/acme", nil).Want(409); !strings.Contains(refusal.Body, "https://limits.example.com") {
		t.Errorf("a follower does not name the new primary: %s", refusal.Body)
	}
	refusedNode(t, lost.Config, "second primary")

	// With no backup, a new database takes over only when told to.
	n.all[0].Stop()
	n.all[0] = rig.Start(t, nodeConfig(server.url(), "--take-over"))
	n.await("have the new policy", func(d *rig.Daemon) bool { return d.Admin("GET", "/customers/acme", nil).Status == 404 })
	n.all[0].Config = rig.Config{Data: n.all[0].Data, Args: nodeConfig(server.url()).Args, Env: n.all[0].Env}
	n.all[0].Restart()
}

func TestRedisFlagsAreChecked(t *testing.T) {
	t.Parallel()
	server := startRedis(t, "redis-server")
	refusedNode(t, rig.Config{Args: []string{"--follower"}}, "--redis")
	refusedNode(t, rig.Config{Args: []string{"--redis", server.url()}}, "LIMITERD_REDIS_PASSWORD")
	for _, url := range []string{"redis://:wr0ng-secret@" + server.addr, "redis://:wr0ng-secret/@" + server.addr, ":wr0ng-secret@" + server.addr} {
		if said := refusedNode(t, rig.Config{Args: []string{"--redis", url}}); strings.Contains(said.Words(), "wr0ng") {
			t.Errorf("a password is shown: %s", said.Words())
		}
	}

	d := rig.Start(t, rig.Config{Args: []string{"--redis", "redis://:" + redisPassword + "@" + server.addr}})
	d.AwaitLog("sharing limits through Redis")
	shown := d.Log() + d.Admin("GET", "/nodes", nil).Body + rig.Call(t, "GET", d.URL("/metrics"), nil).Body
	if strings.Contains(shown, redisPassword) || !strings.Contains(shown, "can read the password in --redis") {
		t.Errorf("want a warning and no password: %s", d.Log())
	}

	alone := rig.Start(t, rig.Config{}).Admin("GET", "/nodes", nil).Want(200)
	if nodes := alone.Items(); len(nodes) != 1 || nodes[0]["health"] != "ok" || alone.Object()["redis"] != nil {
		t.Errorf("a node that runs alone: %s", alone.Body)
	}
}
