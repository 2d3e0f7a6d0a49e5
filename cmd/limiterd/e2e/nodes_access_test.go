package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// documentedACL is the command in the manual that makes a user for limiterd.
func documentedACL(t *testing.T) []string {
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "several-nodes.md"))
	command := regexp.MustCompile(`ACL SETUSER limiterd .*`).Find(page)
	if command == nil {
		t.Fatal("the manual has no ACL:", err)
	}
	return strings.Fields(strings.Replace(string(command), "PASSWORD", redisPassword, 1))
}

// selfSigned makes a certificate that is its own authority, and gives it and its key as PEM.
func selfSigned(t *testing.T, name string, hosts []string, addresses ...net.IP) (certificate, key string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: hosts, IPAddresses: addresses,
		NotAfter: time.Now().Add(time.Hour), NotBefore: time.Now().Add(-time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	encodedKey, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err != nil || keyErr != nil {
		t.Fatal(err, keyErr)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}))
}

func redisFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// The Sentinel's certificate names only localhost, and Redis's only 127.0.0.1. Neither has a default user for limiterd.
func TestNodesUseASentinelWithACLUsersAndACertificateForEachHost(t *testing.T) {
	t.Parallel()
	rig.NeedVersion(t, "redis-server", "7.0", "--version")
	redisCertificate, redisKey := selfSigned(t, "redis", nil, net.IPv4(127, 0, 0, 1))
	sentinelCertificate, sentinelKey := selfSigned(t, "sentinel", []string{"localhost"})
	authorities := redisFile(t, redisCertificate+sentinelCertificate)
	tlsFlags := func(port, pair string) []string {
		file := redisFile(t, pair)
		return []string{"--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file, "--tls-ca-cert-file", authorities, "--tls-auth-clients", "no"}
	}
	secure, sentinelAddress := rig.FreeAddress(t), rig.FreeAddress(t)
	server := startRedis(t, "redis-server", tlsFlags(portOf(secure), redisCertificate+redisKey)...)
	if answer := server.cli(documentedACL(t)...); answer != "OK" {
		t.Fatal(answer)
	}
	config := fmt.Sprintf("bind 127.0.0.1\nport 0\ntls-replication yes\nuser default off\nuser limiterd on >%[1]s &* +@all\n"+
		"sentinel monitor main 127.0.0.1 %[2]s 1\nsentinel auth-pass main %[1]s\n", redisPassword, portOf(secure))
	sentinel := rig.Spawn(t, "redis-server", slices.Concat([]string{redisFile(t, config), "--sentinel"}, tlsFlags(portOf(sentinelAddress), sentinelCertificate+sentinelKey))...)
	sentinel.AwaitPort(sentinelAddress)

	n := startNodes(t, "rediss://limiterd@localhost:"+portOf(sentinelAddress)+"?master_set=main", "--redis-ca", authorities)
	limited := n.wantExact()
	n.wantPlansShared()
	n.edit("PATCH", "/settings", `{"publisher_rps": 5}`)
	n.edit("PATCH", "/settings", `{"publisher_rps": 1}`)
	n.all[0].Admin("DELETE", "/counters?identity=ip:"+limited, nil).Want(204)
	n.flood(30, acmeCheck)
	n.awaitUsage(30)
	if refused := server.cli("ACL", "LOG"); refused != "" {
		t.Errorf("the documented ACL forbids something:\n%s", refused)
	}
}

func TestUsageAndHealthArriveThroughAFullRedis(t *testing.T) {
	t.Parallel()
	server := startRedis(t, "redis-server")
	n := startNodes(t, server.url())
	server.cli("CONFIG", "SET", "maxmemory", "1")
	n.awaitSharing(false)
	n.flood(30, acmeCheck)
	n.awaitUsage(30)
	rig.Eventually(t, "the primary to list three degraded nodes, and the cause", func() bool {
		nodes := n.all[0].Admin("GET", "/nodes", nil).Body
		return strings.Count(nodes, `"degraded"`) == 3 && strings.Contains(nodes, "maxmemory")
	})
}

func TestTheListOfNodesShowsAWrongClock(t *testing.T) {
	t.Parallel()
	server := startRedis(t, "redis-server")
	primary, config := rig.Start(t, nodeConfig(server.url())), nodeConfig(server.url(), "--follower")
	config.Probed, config.Env = true, append(config.Env, "BENCH_WALL_STEP=-87600h")
	rig.Start(t, config)
	var nodes []map[string]any
	rig.Eventually(t, "the follower to be listed", func() bool {
		nodes = primary.Admin("GET", "/nodes", nil).Items()
		return len(nodes) == 2
	})
	const tenYears = 87600 * 3600
	if behind := -nodes[1]["clock_offset_seconds"].(float64); nodes[1]["health"] != "wrong_clock" || behind < tenYears-60 || behind > tenYears+60 || nodes[0]["health"] == "wrong_clock" {
		t.Errorf("%v", nodes)
	}
}
