package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

const portalURL = "https://usage.example.com"

// portalRig is a daemon with a portal, and two customers that each have a range, a token and yesterday's usage.
type portalRig struct {
	*rig.Daemon
	t      *testing.T
	tokens map[string]string // by customer, or "publisher"
}

func startPortal(t *testing.T, args ...string) *portalRig {
	args = append(args, "--portal-listen", "127.0.0.1:0", "--portal-url", portalURL)
	p := &portalRig{Daemon: rig.Start(t, rig.Config{Args: args}), t: t, tokens: map[string]string{}}
	p.Admin("POST", "/tiers", `{"name": "Pro", "rps": 50, "price": "249.00", "limits": {"monthly": {"count": 1000, "period": "month"}}}`).Want(201)
	yesterday := time.Now().UTC().Truncate(24 * time.Hour).Add(-12 * time.Hour).Format(time.RFC3339)
	for i, id := range []string{"acme", "globex"} {
		p.Admin("POST", "/customers", map[string]any{
			"id": id, "name": id + " <b>Inc</b>", "tier": "pro", "state": "ENFORCEMENT",
			"notes": "private note", "contact": "private contact", "emails": []string{"private@example.com"},
		}).Want(201)
		p.Admin("POST", "/bindings", map[string]any{"customer": id, "cidr": fmt.Sprintf("198.18.%d.0/24", i), "note": "private note"}).Want(201)
		p.tokens[id] = p.Admin("POST", "/tokens", map[string]any{"customer": id, "note": "private note"}).Want(201).Object()["token"].(string)
		p.Admin("POST", "/usage/import", fmt.Sprintf("customer,time,requests\n%s,%s,%d\n", id, yesterday, 11_111_111*(i+1))).Want(200)
		p.Check(map[string]any{"ip": fmt.Sprintf("198.18.%d.7", i), "cost": 3 + i}).Want(200)
		p.Check(map[string]any{"ip": "203.0.113.1", "token": p.tokens[id]}).Want(200)
	}
	p.tokens["publisher"] = p.Admin("POST", "/tokens", `{"publisher": "acme", "note": "private note"}`).Want(201).Object()["token"].(string)
	return p
}

func portalAddress(d *rig.Daemon) string { return d.AwaitLog("ready")["portal_listen"].(string) }

func (p *portalRig) call(method, path, bearer string, headers ...string) rig.Response {
	p.t.Helper()
	if bearer != "" {
		headers = append(headers, "Authorization", "Bearer "+bearer)
	}
	return rig.Call(p.t, method, "http://"+portalAddress(p.Daemon)+"/api/v1"+path, nil, headers...)
}

func (p *portalRig) get(path, bearer string, headers ...string) rig.Response {
	p.t.Helper()
	return p.call("GET", path, bearer, headers...)
}

func (p *portalRig) link(customer string, body any) (id, secret string) {
	p.t.Helper()
	made := p.Admin("POST", "/customers/"+customer+"/links", body).Want(201).Object()
	return made["id"].(string), made["secret"].(string)
}

// paths lists the portal's routes as its 404 names them, so that a new one is tested too.
func (p *portalRig) paths() (paths []string) {
	detail := p.get("/nothing", "").Want(404).Object()["detail"].(string)
	for _, path := range strings.Split(detail, "/api/v1")[1:] {
		paths = append(paths, strings.TrimSuffix(path, ", "))
	}
	if len(paths) < 5 {
		p.t.Fatalf("the portal has only %v", paths)
	}
	return paths
}

func wantNotInBody(t *testing.T, r rig.Response, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(r.Body, phrase) {
			t.Errorf("found %q in %s", phrase, r.Body)
		}
	}
}
