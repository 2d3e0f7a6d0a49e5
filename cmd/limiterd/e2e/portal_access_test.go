package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

func TestNoBearerReadsAnotherCustomersData(t *testing.T) {
	p := startPortal(t)
	_, link := p.link("acme", `{"note": "private note"}`)
	fromGlobex := []string{"X-Forwarded-For", "198.18.1.7", "X-Limiterd-Identity", "customer:globex"}
	others := []string{"globex", "22222222", "198.18.1.0", "private"}
	for _, path := range p.paths() {
		for _, query := range []string{"", "?from=2000-01", "?from=2000-01&format=csv"} {
			for _, bearer := range []string{p.tokens["acme"], link} {
				wantNotInBody(t, p.get(path+query, bearer, fromGlobex...).Want(200), others...)
			}
			// The publisher has a customer's id for its name.
			for bearer, status := range map[string]int{"": 401, p.tokens["publisher"]: 403} {
				if path == "/me" {
					status = 200
				}
				wantNotInBody(t, p.get(path+query, bearer, fromGlobex...).Want(status), append(others, "11111111", "Inc", "ENFORCEMENT", "Pro")...)
			}
		}
		for _, name := range []string{"customer", "id", "identity"} {
			wantNotInBody(t, p.get(path+"?"+name+"=globex", link), "22222222", "customer:globex", "Inc</b>")
		}
		for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
			p.call(method, path, link).Want(405)
		}
	}
	wantInBody(t, p.get("/me/usage?from=2000-01", link), "11111111")
	wantInBody(t, p.get("/me/usage?from=2000-01", p.tokens["globex"]), "22222222")

	p.Admin("POST", "/rules", `{"identities": ["customer:globex"], "limit": {"count": 0}}`).Want(201)
	wantInBody(t, p.get("/me", p.tokens["globex"]), `"blocked":true`)
	wantInBody(t, p.get("/me", "", fromGlobex...), `"identity":"ip:198.18.1.7"`, `"blocked":false`)
}

func TestThePortalAndTheAdminAPIShareNoRouteAndNoBearer(t *testing.T) {
	p := startPortal(t)
	_, link := p.link("acme", nil)
	for i, route := range append(adminRoutes(t, p.Daemon), "GET /openapi.json", "GET /me/../customers", "GET /me/usage/") {
		method, path, _ := strings.Cut(strings.Replace(route, "/customers/x", "/customers/acme", 1), " ")
		for _, bearer := range []string{p.tokens["acme"], p.tokens["publisher"], link, rig.AdminToken} {
			p.call(method, path, bearer, "X-Forwarded-For", fmt.Sprint("203.0.113.", i)).Want(404)
			if bearer != rig.AdminToken && strings.Count(path, "/me/") == 0 && path != "/openapi.json" && !mayCall("stranger", route) {
				withBearer(t, p.Daemon, bearer)(method, path, "{}").Want(401)
			}
		}
	}
	for _, path := range p.paths() {
		p.get(path, rig.AdminToken).Want(401)
		p.get(path, addAPIToken(p.Daemon, path, "read", "customers")).Want(401)
	}
	for _, path := range []string{"/metrics", "/v1/auth", "/healthz", "/customers"} {
		rig.Call(t, "GET", "http://"+portalAddress(p.Daemon)+path, nil).Want(404)
	}
	// A link only reads: it is no token for the API that limiterd guards.
	wantInBody(t, p.Check(map[string]any{"ip": "203.0.113.9", "token": link}), `"ip:203.0.113.9"`)
}

func TestALinkOrTokenThatHasEndedOpensNothing(t *testing.T) {
	p := startPortal(t)
	revokedID, revoked := p.link("acme", nil)
	_, kept := p.link("acme", nil)
	_, ofDeleted := p.link("globex", nil)
	token := p.Admin("POST", "/tokens", `{"id": "old", "customer": "acme"}`).Want(201).Object()["token"].(string)
	for _, bearer := range []string{revoked, ofDeleted, token} {
		p.get("/me", bearer).Want(200)
	}
	_, expiring := p.link("acme", map[string]any{"expires": time.Now().Add(3 * time.Second)})
	p.Admin("DELETE", "/customers/globex/links/"+revokedID, nil).Want(404)
	p.Admin("DELETE", "/customers/acme/links/"+revokedID, nil).Want(204)
	p.Admin("DELETE", "/customers/globex", nil).Want(204)
	p.Admin("DELETE", "/tokens/old", nil).Want(204)
	rig.Eventually(t, "the link to expire", func() bool { return len(p.Admin("GET", "/customers/acme/links", nil).Items()) == 1 })

	for range 2 {
		for _, path := range p.paths() {
			for _, bearer := range []string{revoked, expiring, ofDeleted, p.tokens["globex"], token, kept[:len(kept)-1], revokedID, " "} {
				wantNotInBody(t, p.get(path, bearer).Want(401), "acme", "globex")
			}
			p.get(path, kept).Want(200)
		}
		if strings.Contains(p.Log(), kept) {
			t.Error("a link's secret is in the log")
		}
		p.Restart()
	}
	wantNotInBody(t, p.Admin("GET", "/backup", nil).Want(200), kept)
}

func TestThePortalLimitsItsCallersAndChargesThemNothing(t *testing.T) {
	p := startPortal(t)
	used := func() string {
		return fmt.Sprint(p.get("/me/usage", p.tokens["acme"]).Want(200).Items(), p.Admin("GET", "/counters?identity=customer:acme&limit_name=tier:monthly", nil).Items()[0]["used"])
	}
	flood := func(bearer, address string) {
		for range 5000 {
			if r := p.get("/me", bearer, "X-Forwarded-For", address); r.Status == 429 && r.Header.Get("Retry-After") != "" {
				return
			}
		}
		t.Fatal("the portal took 5,000 requests")
	}
	before := used()
	flood("", "198.18.0.7")
	flood("a guess", "203.0.113.50")
	flood(p.tokens["globex"], "198.18.0.7")
	p.get("/me", p.tokens["acme"], "X-Forwarded-For", "198.18.0.7").Want(200)
	p.get("/me", "", "X-Forwarded-For", "203.0.113.51").Want(200)

	if after := used(); after != before {
		t.Errorf("reading took the usage from %s to %s", before, after)
	}
	wantInBody(t, p.Admin("GET", "/counters?identity=ip:203.0.113.50", nil), `"used":0`)
	wantInBody(t, p.Admin("GET", "/counters?identity=customer:globex&limit_name=tier:monthly", nil), `"used":5`)
}
