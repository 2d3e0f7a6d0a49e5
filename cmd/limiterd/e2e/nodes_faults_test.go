package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

func TestNodesOutlastRedisFaults(t *testing.T) {
	t.Parallel()
	server := startRedis(t, "redis-server")
	n := startNodes(t, server.url())
	limited := n.wantExact()

	server.cli("SCRIPT", "FLUSH")
	n.wantExact()
	for _, key := range strings.Fields(server.cli("KEYS", "*")) {
		if server.cli("PTTL", key) == "-1" {
			t.Errorf("%s has no expiry", key)
		}
	}

	// A follower with the default timeout, which has seen the limited caller.
	hasty := nodeConfig(server.url(), "--follower")
	hasty.Env = hasty.Env[:1]
	follower := rig.Start(t, hasty)
	rig.Eventually(t, "a denial", func() bool { return follower.Check(checkOf(limited, 0)).Status == 429 })
	server.Signal(syscall.SIGSTOP)
	ip := n.newCaller()
	follower.Check(checkOf(ip, 100)).Want(200)
	follower.Check(checkOf(ip, 1)).Want(429)
	follower.Check(checkOf(limited, 1)).Want(429)
	follower.Check(acmeCheck).Want(200)
	if metrics := rig.Call(t, "GET", follower.URL("/metrics"), nil).Body; !strings.Contains(metrics, "\nlimiterd_redis_degraded 1\n") {
		t.Error("the metrics do not show that the node decides alone")
	}
	n.all = append(n.all, follower)
	n.awaitSharing(false)
	n.await("log it", func(d *rig.Daemon) bool { return d.LogLines("event", "redis_degraded") != nil })
	n.all[0].Admin("DELETE", "/counters?identity=ip:"+limited, nil).Want(503)
	server.Signal(syscall.SIGCONT)
	n.awaitShared()
	n.awaitUsage(1)

	// An edit and usage made while Redis is down arrive once it is back, empty.
	server.Kill()
	n.awaitSharing(false)
	n.await("remember the limited caller", func(d *rig.Daemon) bool { return d.Check(checkOf(limited, 1)).Status == 429 })
	n.all[0].Admin("POST", "/customers", `{"name": "Late"}`).Want(201)
	n.flood(40, acmeCheck)
	server.start()
	n.await("know the new customer", func(d *rig.Daemon) bool { return d.Admin("GET", "/customers/late", nil).Status == 200 })
	n.awaitShared()
	n.awaitUsage(41)

	// Nor does a Redis that a flood has filled hold an edit back.
	server.cli("CONFIG", "SET", "maxmemory", "1")
	n.edit("PATCH", "/settings", `{"anonymous_hourly": 0}`)
}

func TestNodesFollowASentinelFailover(t *testing.T) {
	t.Parallel()
	first := startRedis(t, "redis-server")
	second := startRedis(t, "redis-server", "--replicaof", "127.0.0.1", portOf(first.addr))
	rig.Eventually(t, "the replica", func() bool { return strings.Contains(second.cli("INFO", "replication"), "master_link_status:up") })
	sentinel := &redisServer{t: t, program: "redis-server", addr: rig.FreeAddress(t)}
	config := filepath.Join(t.TempDir(), "sentinel.conf")
	text := fmt.Sprintf("bind 127.0.0.1\nport %s\nsentinel monitor main 127.0.0.1 %s 1\nsentinel auth-pass main %s\n"+
		"sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 5000\n", portOf(sentinel.addr), portOf(first.addr), redisPassword)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	sentinel.args = []string{config, "--sentinel"}
	sentinel.start()

	n := startNodes(t, sentinel.url()+"?master_set=main")
	limited := n.wantExact()
	rig.Eventually(t, "the Sentinel to know the replica", func() bool {
		return strings.Contains(sentinel.cli("SENTINEL", "REPLICAS", "main"), "master-link-status\nok")
	})
	first.cli("SET", "mark", "1")
	rig.Eventually(t, "the replica to catch up", func() bool { return second.cli("GET", "mark") == "1" })

	// The old primary stays up, and answers READONLY.
	first.cli("REPLICAOF", "127.0.0.1", "0")
	n.flood(30, acmeCheck)
	n.flood(3, checkOf(n.newCaller(), 1))
	rig.Eventually(t, "the failover", func() bool {
		sentinel.cli("SENTINEL", "FAILOVER", "main")
		return strings.HasPrefix(second.cli("ROLE"), "master")
	})
	n.awaitShared()
	n.all[1].Check(checkOf(limited, 1)).Want(429)
	n.awaitUsage(30)
	n.edit("PATCH", "/settings", `{"action_message": "After the failover."}`)
	first.Kill()
	n.awaitShared()
}

func TestNodesShareAThreeShardCluster(t *testing.T) {
	t.Parallel()
	var shards []*redisServer
	var buses []string
	for i, slots := range [][]string{{"0", "5460"}, {"5461", "10922"}, {"10923", "16383"}} {
		buses = append(buses, portOf(rig.FreeAddress(t)))
		shard := startRedis(t, "redis-server", "--cluster-enabled", "yes", "--cluster-port", buses[i])
		shard.cli("CLUSTER", "ADDSLOTSRANGE", slots[0], slots[1])
		shard.cli("CLUSTER", "SET-CONFIG-EPOCH", fmt.Sprint(i+1))
		for j, other := range shards {
			shard.cli("CLUSTER", "MEET", "127.0.0.1", portOf(other.addr), buses[j])
		}
		shards = append(shards, shard)
	}
	for _, shard := range shards {
		rig.Eventually(t, "the Cluster to form", func() bool { return strings.Contains(shard.cli("CLUSTER", "INFO"), "cluster_state:ok") })
	}

	n := startNodes(t, shards[0].url()+"?addr="+shards[1].addr)
	n.edit("POST", "/rules", `{"id": "all", "limit": {"count": 1000, "seconds": 60}}`)
	limited := n.wantExact()
	// Every kind of caller, each with several limits, in one batch.
	var checks []map[string]string
	for i := range 50 {
		checks = append(checks, map[string]string{"ip": n.newCaller(), "session": fmt.Sprint(i)}, map[string]string{"ip": fmt.Sprintf("2001:db8:%d::1", i)},
			map[string]string{"publisher": fmt.Sprint(i)}, map[string]string{"ip": "192.0.2.1"})
	}
	for i, d := range n.all {
		var batch struct{ Results []map[string]any }
		rig.Call(t, "POST", d.URL("/v1/check/batch"), map[string]any{"checks": checks}).Want(200).Decode(&batch)
		for j := 0; j < len(checks); j += 4 {
			if left := float64(99 - i); batch.Results[j]["remaining"] != left || batch.Results[j+1]["remaining"] != left {
				t.Fatalf("node %d: %v", i, batch.Results[j:j+2])
			}
		}
	}
	for _, shard := range shards {
		if keys := strings.Fields(shard.cli("KEYS", "*")); len(keys) < 40 || strings.Contains(shard.cli("INFO", "errorstats"), "CROSSSLOT") {
			t.Errorf("a shard has %d keys, and %s", len(keys), shard.cli("INFO", "errorstats"))
		}
	}
	n.all[0].Admin("DELETE", "/counters?identity=ip:"+limited, nil).Want(204)
	n.await("see the reset", func(d *rig.Daemon) bool { return d.Check(checkOf(limited, 1)).Status == 200 })
	n.awaitUsage(150)
	n.wantPlansShared()

	shards[2].Kill()
	n.await("decide alone", func(d *rig.Daemon) bool {
		d.Check(checkOf(n.newCaller(), 1)).Want(200)
		return d.LogLines("event", "redis_degraded") != nil
	})
	shards[2].start()
	n.awaitSharing(true)
	n.awaitShared()
}

func TestNodesReachRedisOverTLS(t *testing.T) {
	t.Parallel()
	// One certificate is the authority, the server's and the clients'.
	certificate, key := selfSigned(t, "test", nil, net.IPv4(127, 0, 0, 1))
	file := redisFile(t, certificate+key)
	secure := rig.FreeAddress(t)
	server := startRedis(t, "redis-server", "--tls-port", portOf(secure), "--tls-cert-file", file, "--tls-key-file", file, "--tls-ca-cert-file", file)
	server.AwaitPort(secure)

	startNodes(t, "rediss://"+secure, "--redis-ca", file, "--redis-cert", file, "--redis-key", file).wantExact()

	distrustful := rig.Start(t, nodeConfig("rediss://"+secure, "--follower"))
	rig.Eventually(t, "the certificate to be refused", func() bool {
		return strings.Contains(distrustful.Admin("GET", "/nodes", nil).Body, "unknown authority")
	})
}
