package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

type apiCall = func(method, path string, body any, headers ...string) rig.Response

func withBearer(t *testing.T, d *rig.Daemon, token string) apiCall {
	return func(method, path string, body any, headers ...string) rig.Response {
		t.Helper()
		return rig.Call(t, method, d.AdminURL("/api/v1"+path), body, append(headers, "Authorization", "Bearer "+token)...)
	}
}

func addAPIToken(d *rig.Daemon, name string, scopes ...string) (secret string) {
	return d.Admin("POST", "/api-tokens", map[string]any{"name": name, "scopes": scopes}).Want(201).Object()["token"].(string)
}

// adminRoutes lists every route, such as "GET /tiers/x".
func adminRoutes(t *testing.T, d *rig.Daemon) (routes []string) {
	var document struct{ Paths map[string]map[string]any }
	rig.Call(t, "GET", d.AdminURL("/api/v1/openapi.json"), nil).Want(200).Decode(&document)
	for template, methods := range document.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+regexp.MustCompile(`{\w+}`).ReplaceAllString(strings.TrimPrefix(template, "/api/v1"), "x"))
		}
	}
	if len(routes) < 50 {
		t.Fatalf("only %d routes", len(routes))
	}
	return routes
}

// routeRights says who besides admins may call a route; the first pattern that matches counts. It is kept apart from
// the routes' own declarations, so that opening a route to anybody is a decision made twice.
var routeRights = []struct{ pattern, who string }{
	{`POST /(session|setup)|GET /(sign-in/methods|sso/start|sso/callback)`, "stranger viewer read customers policy usage"},
	{`\w+ /session(/password)?|GET /status`, "viewer read customers policy usage"},
	{`GET /admins`, "viewer"},
	{`\w+ /(admins|setup|api-tokens|webhooks|backup)(/.*)?`, ""},

	{`GET /customers/x/(usage|p95/.*|forecast|breakdown|revisions)|GET /(reports/.*|identities|networks|breaches|callers|usage/.*)`, "viewer read usage"},
	{`(POST|DELETE) /usage/.*`, "usage"},

	{`GET /customers`, "viewer read customers usage"},
	{`GET /(tiers|tokens|tokens/x)`, "viewer read customers policy"},
	{`\w+ /tokens(/x)?|POST /(policy/apply|imports/columns)`, "customers policy"},
	{`GET /(customers/x|customers/x/links|bindings.*)`, "viewer read customers"},
	{`\w+ /(customers|bindings).*`, "customers"},

	{`POST /explain|GET /(settings|tiers|rules|counters|blocks).*`, "viewer read policy"},
	{`\w+ /(settings|tiers|rules|counters|blocks).*`, "policy"},

	{`GET .*`, "viewer read"},
	{`.*`, ""},
}

func mayCall(who, route string) bool {
	for _, rights := range routeRights {
		if regexp.MustCompile(`^(` + rights.pattern + `)$`).MatchString(route) {
			return who == "admin" || slices.Contains(strings.Fields(rights.who), who)
		}
	}
	return false
}

func TestEveryAdminRouteIsGuarded(t *testing.T) {
	provider := startProvider(t)
	d := rig.Start(t, provider.daemonConfig())
	stranger := signedIn(t, d, rig.Response{})
	owner := signedIn(t, d, stranger("POST", "/session", addAdmin(d, "ann", "admin")).Want(200))
	revoked := d.Admin("POST", "/api-tokens", `{"name":"revoked","scopes":["read","customers","policy","usage"]}`).Want(201).Object()
	d.Admin("DELETE", fmt.Sprint("/api-tokens/", revoked["id"]), nil).Want(204)
	actors := map[string][]apiCall{
		"stranger": {stranger, withBearer(t, d, ""), withBearer(t, d, rig.AdminToken+"x"), withBearer(t, d, revoked["token"].(string))},
		"viewer":   {signedIn(t, d, stranger("POST", "/session", addAdmin(d, "vic", "viewer")).Want(200)), newBrowser(t, d).signIn("viewer").call},
		"admin":    {owner, d.Admin, newBrowser(t, d).signIn("operator").call},
	}
	for _, scope := range []string{"read", "customers", "policy", "usage"} {
		actors[scope] = []apiCall{withBearer(t, d, addAPIToken(d, scope, scope))}
	}
	revision := d.Admin("GET", "/status", nil).Object()["revision"]

	for _, route := range adminRoutes(t, d) {
		method, path, _ := strings.Cut(route, " ")
		if method != "GET" {
			owner(method, path, "{}", "Origin", "https://example.com").Want(403)
			owner(method, path, "{}", "Sec-Fetch-Site", "same-site").Want(403)
		}
		if mayCall("stranger", route) || route == "DELETE /session" { // the one checks credentials itself, and the other would end the walk
			continue
		}
		for who, calls := range actors {
			for _, call := range calls {
				switch got := call(method, path, "{}").Status; {
				case who == "stranger" && got != 401,
					who != "stranger" && (got == 401 || (got != 403) != mayCall(who, route)):
					t.Errorf("%s gave %s a %d", route, who, got)
				}
			}
		}
	}
	if now := d.Admin("GET", "/status", nil).Object()["revision"]; now != revision {
		t.Errorf("the walk took the policy from revision %v to %v", revision, now)
	}
	for _, viewer := range actors["viewer"] {
		viewer("DELETE", "/session", nil).Want(204)
		viewer("GET", "/session", nil).Want(401)
	}
}

func TestAFileDoesNoMoreThanItsSendersScopes(t *testing.T) {
	d := rig.Start(t, rig.Config{})
	customers, policy := withBearer(t, d, addAPIToken(d, "crm", "customers")), withBearer(t, d, addAPIToken(d, "git", "policy"))
	const tiers, acme = "tiers:\n  - {id: pro, name: Pro, rps: 5}\n", "customers:\n  - {id: acme, name: Acme}\n"
	for _, query := range []string{"", "?dry_run=true"} {
		wantInBody(t, customers("POST", "/policy/apply"+query, tiers+acme).Want(403), "cannot create tier pro", "scope policy")
		wantInBody(t, policy("POST", "/policy/apply"+query, tiers+acme).Want(403), "cannot create customer acme", "scope customers")
	}
	wantInBody(t, d.Admin("GET", "/status", nil), `"revision":0`)
	policy("POST", "/policy/apply", tiers).Want(200)
	customers("POST", "/policy/apply", tiers+acme).Want(200) // the tier is as it was
	policy("POST", "/policy/apply?prune=true", "customers: []\n").Want(403)

	customers("POST", "/tokens", `{"id":"theirs","customer":"acme"}`).Want(201)
	customers("POST", "/tokens", `{"publisher":"p"}`).Want(403)
	policy("POST", "/tokens", `{"customer":"acme"}`).Want(403)
	policy("PATCH", "/tokens/theirs", `{"customer":null,"publisher":"p"}`).Want(403)
	policy("DELETE", "/tokens/theirs", nil).Want(403)
	wantInBody(t, d.Admin("GET", "/audit?kind=customer", nil), `"actor":"token:crm"`)
}

func TestAPITokensAreMadeUsedAndRevoked(t *testing.T) {
	d := rig.Start(t, rig.Config{Probed: true})
	made := d.CLI("api-tokens", "add", "sign-up form", "--scopes", "customers,read", "--expires", "2d", "--json").Want(0).Object()
	secret := made["token"].(string)
	withToken := func(args ...string) rig.Result {
		return rig.Command{Args: args, Env: []string{"LIMITERD_ADMIN_URL=" + d.AdminURL(""), "LIMITERD_ADMIN_TOKEN=" + secret}}.Run(t)
	}
	wantInBody(t, d.Admin("GET", "/api-tokens", nil), `"scopes":["read","customers"]`, `"last_used":null`)
	withToken("customers", "add", "Acme").Want(0)
	withToken("tiers", "add", "Pro", "--rps", "5").Want(4, "needs the scope policy")
	withToken("admins", "list").Want(4, "no API token can do this")
	if audit := withToken("audit", "--json").Want(0).Stdout; strings.Contains(audit, "api_token") || !strings.Contains(audit, "token:sign-up form") {
		t.Errorf("the token sees this audit log: %s", audit)
	}
	for body, field := range map[string]string{
		`{"name":" ","scopes":["read"]}`: "name", `{"name":"x","scopes":[]}`: "scopes", `{"name":"x","scopes":["admin"]}`: "scopes",
		`{"name":"x","scopes":["read"],"expires":"2020-01-01T00:00:00Z"}`: "expires",
	} {
		wantInBody(t, d.Admin("POST", "/api-tokens", body).Want(422), `"body.`+field+`"`)
	}
	d.Admin("POST", "/api-tokens", `{"name":"Sign-up form","scopes":["read"],"expires":null}`).Want(409)

	d.Restart()
	if listed := d.Admin("GET", "/api-tokens", nil); listed.Items()[0]["last_used"] == nil || strings.Contains(listed.Body, "sha256") {
		t.Errorf("after a restart: %s", listed.Body)
	}
	withToken("status").Want(0)
	if strings.Contains(d.Admin("GET", "/backup", nil).Want(200).Body+d.Log(), secret) {
		t.Error("the secret is in the clear")
	}
	rig.Call(t, "POST", "http://"+d.ProbeListen+"/clock?advance=49h", nil).Want(200)
	wantInBody(t, withBearer(t, d, secret)("GET", "/status", nil).Want(401), "expired at")
	d.CLI("api-tokens", "revoke", made["id"].(string)).Want(0)
	d.Admin("DELETE", "/api-tokens/"+made["id"].(string), nil).Want(404)

	secret = d.CLI("api-tokens", "add", "ci/deploy", "--scopes", "read", "--json").Want(0).Object()["token"].(string)
	d.CLI("api-tokens", "revoke", "ci/deploy").Want(0)
	withBearer(t, d, secret)("GET", "/status", nil).Want(401)
}

func TestWrongTokensAreLoggedAndAShortOneStopsTheStart(t *testing.T) {
	d := rig.Start(t, rig.Config{})
	for i := range 50 {
		withBearer(t, d, fmt.Sprint("guess-", i))("GET", "/status", nil).Want(401)
	}
	d.Stop()
	if lines := d.LogLines("event", "token_refused"); len(lines) == 0 || len(lines) > 20 || strings.Contains(d.Log(), "guess-") {
		t.Errorf("the log has %d lines about them:\n%s", len(lines), d.Log())
	}
	if d.Env = []string{"LIMITERD_ADMIN_TOKEN=fifteen-letters"}; d.TryStart() || !strings.Contains(d.Log(), "16 or more") {
		t.Errorf("with a short token: %s", d.Log())
	}
}
