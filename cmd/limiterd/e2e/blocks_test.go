package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

func blockOf(d *rig.Daemon, identity string) map[string]any {
	block, _ := d.Admin("GET", "/blocks?identity="+identity, nil).Want(200).Object()["block"].(map[string]any)
	return block
}

func wantConflict(t *testing.T, r rig.Response, phrase string) {
	t.Helper()
	if !strings.Contains(r.Want(409).Body, phrase) {
		t.Errorf("the refusal lacks %q: %s", phrase, r.Body)
	}
}

func TestABlockHoldsTheCallerAndSaysWhenItEnds(t *testing.T) {
	d := rig.Start(t, rig.Config{})
	rule := d.Admin("POST", "/blocks", `{"identity": "ip:2001:db8:4:5::1", "seconds": 90}`).Want(201).Object()

	answer := d.Check(`{"ip": "2001:db8:4:5::beef"}`).Object()
	if wait := answer["retry_after"].(float64); answer["allowed"] != false || answer["identity"] != "ip:2001:db8:4:5::/64" || wait < 60 || wait > 91 || answer["hopeless"] == true {
		t.Errorf("the next address of a blocked caller: %v", answer)
	}
	if block := blockOf(d, "ip:2001:db8:4:5::77"); block["rule"] != rule["id"] || block["expires"] != rule["expires"] || block["removable"] != true {
		t.Errorf("the block is %v, and its rule %v", block, rule)
	}
	d.CLI("explain", "[2001:db8:4:5::9]:443").Want(0, fmt.Sprint("blocked until ", rule["expires"]))
	wantConflict(t, d.Admin("DELETE", "/counters?identity=ip:2001:db8:4:5::9", nil), "lift the block")

	d.Admin("POST", "/rules", `{"id": "first", "position": 1, "cidrs": ["2001:db8::/32"], "last": true}`).Want(201)
	if block := blockOf(d, "ip:2001:db8:4:5::77"); block != nil {
		t.Errorf("a block behind a last rule shows as %v", block)
	}
}

func TestLiftingABlockFreesOneCaller(t *testing.T) {
	d := rig.Start(t, rig.Config{})
	d.Admin("POST", "/rules", `{"id": "three", "identities": ["ip:192.0.2.1", "ip:192.0.2.2", "publisher:p"], "limit": {"count": 0}, "last": true}`).Want(201)
	d.Admin("POST", "/rules", `{"id": "behind", "identities": ["ip:192.0.2.1"], "limit": {"count": 0}}`).Want(201)
	d.Admin("POST", "/rules", `{"id": "range", "cidrs": ["198.51.100.0/24"], "limit": {"count": 0}}`).Want(201)

	d.Admin("DELETE", "/blocks?identity=ip:192.0.2.1", nil).Want(204)
	for check, allowed := range map[string]bool{`{"ip": "192.0.2.1"}`: true, `{"ip": "192.0.2.2"}`: false, `{"publisher": "p"}`: false} {
		if answer := d.Check(check).Object(); answer["allowed"] != allowed {
			t.Errorf("%s: %v", check, answer)
		}
	}
	d.Admin("GET", "/rules/behind", nil).Want(404)
	if block := blockOf(d, "ip:198.51.100.4"); block["rule"] != "range" || block["removable"] != false {
		t.Errorf("an address in a blocked range: %v", block)
	}
	wantConflict(t, d.Admin("DELETE", "/blocks?identity=ip:198.51.100.4", nil), "together with others")
}

func TestAnAddressInACustomersRangeIsNeitherBlockedNorReset(t *testing.T) {
	d := rig.Start(t, rig.Config{})
	d.Admin("POST", "/customers", `{"name": "Acme"}`).Want(201)
	d.Admin("POST", "/bindings", `{"customer": "acme", "cidr": "192.0.2.0/24"}`).Want(201)
	wantConflict(t, d.Admin("POST", "/blocks", `{"identity": "ip:192.0.2.9"}`), "customer:acme")
	wantConflict(t, d.Admin("DELETE", "/counters?identity=ip:192.0.2.9", nil), "customer:acme")
	d.Admin("POST", "/blocks", `{"identity": "customer:acme"}`).Want(201)
	if block := blockOf(d, "ip:192.0.2.9"); block == nil || block["expires"] != nil {
		t.Errorf("the address of a blocked customer: %v", block)
	}
}

func TestADeniedSessionIsExplainedAndResetByItsIdentity(t *testing.T) {
	d := rig.Start(t, rig.Config{})
	d.Admin("PATCH", "/settings", `{"callers_per_site": 1}`).Want(200)
	d.Admin("POST", "/rules", `{"id": "signup", "path": "/signup", "limit": {"count": 1, "seconds": 600}}`).Want(201)
	const check = `{"ip": "192.0.2.7", "session": "cookie", "path": "/signup"}`
	session := d.Check(check).Object()["identity"].(string)

	d.CLI("explain", session, "--ip", "192.0.2.7").Want(0, "would be allowed", "has used up rule:signup")
	d.CLI("explain", "192.0.2.7").Want(0, "has used up rule:signup")
	d.CLI("explain", session, "--path", "/signup").Want(0, "denied by rule:signup for another 10m")
	d.CLI("counters", "reset", session, "--ip", "192.0.2.7").Want(0)
	if answer := d.Check(check).Object(); answer["allowed"] != true {
		t.Errorf("after the reset: %v", answer)
	}
}

func TestAShortBlockDoesNotHideALongerOne(t *testing.T) {
	d := rig.Start(t, rig.Config{})
	d.Admin("POST", "/rules", `{"id": "range", "cidrs": ["192.0.2.0/24"], "limit": {"count": 0}}`).Want(201)
	d.Admin("POST", "/blocks", `{"identity": "ip:192.0.2.1", "seconds": 60}`).Want(201)
	wantInBody(t, d.Admin("GET", "/blocks?identity=ip:192.0.2.1", nil), `"rule":"range"`, `"expires":null`, `"removable":false`)
	wantInBody(t, d.Check(`{"ip": "192.0.2.1"}`).Want(429), `"rule:range"`)
}
