package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

func TestServeFollowsAPolicyFile(t *testing.T) {
	file := savedAs(t, "policy.yaml", documentedBlock(t, "policy-file.md", "yaml"))
	rewrite := func(text string) {
		t.Helper()
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	rig.Run(t, "policy", "validate", file).Want(0, "is valid")
	d := rig.Start(t, rig.Config{Args: []string{"--policy", file}})
	wantIdentity(t, d, `{"ip":"198.51.100.1"}`, "customer:acme")
	if tier := d.Admin("GET", "/tiers/gold", nil).Want(200).Object(); tier["managed"] != true || tier["customers"] != 1.0 {
		t.Errorf("the tier: %v", tier)
	}
	d.Admin("PATCH", "/tiers/gold", `{"rps":1}`).Want(409)
	d.Admin("DELETE", "/rules/login", nil).Want(409)
	d.Admin("DELETE", "/customers/acme", nil).Want(409)
	d.Admin("PATCH", "/settings", `{"anonymous_hourly":1}`).Want(409)
	d.Admin("PATCH", "/settings", `{"ipv6_prefix":56}`).Want(200)
	d.Admin("POST", "/rules", `{"id":"block","position":1,"cidrs":["192.0.2.0/24"],"limit":{"count":0}}`).Want(201)

	rewrite("tiers:\n  - id: gold\n    rps: many\n")
	rig.Run(t, "policy", "validate", file).Want(1, "policy.yaml: line 3: rps")
	rig.Eventually(t, "the bad edit is reported", func() bool {
		return len(d.LogLines("event", "policy_file_refused")) > 0 &&
			strings.Contains(rig.Call(t, "GET", d.URL("/metrics"), nil).Body, "limiterd_policy_file_refused 1")
	})
	wantIdentity(t, d, `{"ip":"198.51.100.1"}`, "customer:acme")
	d.Stop()
	if d.TryStart() || !strings.Contains(d.Log(), "policy.yaml: line 3") {
		t.Fatalf("a start with a bad file: %s", d.Log())
	}

	rewrite("tiers: [{id: gold, rps: 7}]\n")
	d.Restart()
	wantIdentity(t, d, `{"ip":"198.51.100.1"}`, "ip:198.51.100.1")
	d.Admin("GET", "/rules/login", nil).Want(404)
	d.Admin("GET", "/rules/block", nil).Want(200)
	d.Admin("PATCH", "/customers/acme", `{"state":"EVALUATION"}`).Want(200)
	d.CLI("settings").Want(0, "anonymous_hourly 3600", "ipv6_prefix 56")

	d.Stop()
	d.Args = nil
	d.Restart()
	d.Admin("PATCH", "/tiers/gold", `{"burst":9}`).Want(200)
}
