package torture

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// makeGoldenPlans writes a file with the records that format 2 added.
func makeGoldenPlans(t *testing.T) {
	d := startAt(t, "2026-02-27T12:01:00Z", rig.Config{Args: goldenRedis(t)})
	d.Admin("POST", "/policy/apply", `
settings: {currency: EUR, ticket_seconds: 3600, auto_enforce: {days_above: 3, grace_days: 14}}
tiers:
- {id: pro, name: Pro, rps: 50, price: "49.90", limits: {monthly: {count: 100, period: month}, slots: {concurrent: 2}}}
customers:
- {id: acme, name: Acme, tier: pro, state: ENFORCEMENT, emails: [ops@acme.example]}
- {id: later, name: Later, tier: pro, enforce_at: 2126-01-01T00:00:00Z}
bindings: [{cidr: 198.18.0.0/24, customer: acme}]
rules:
- {id: login, path: "/{app}/login", headers: {x-version: "1.*"}, callers: [anonymous], last: true, limit: {count: 5, period: day, per: ["key:account"]}}`).Want(200)
	d.Admin("POST", "/tokens", fmt.Sprintf(`{"id":"ci","customer":"acme","sha256":"%x"}`, sha256.Sum256([]byte(goldenToken)))).Want(201)
	receiver := rig.NewReceiver(d.Daemon, func(int) int { return 503 }, "quota.exhausted")
	d.Check(`{"token":"` + goldenToken + `","ip":"203.0.113.9","cost":100}`).Want(200)
	d.Check(`{"publisher":"p","tier":"pro","cost":101}`).Want(429)
	rig.Eventually(t, "a delivery to fail", func() bool {
		return d.Admin("GET", "/webhooks/"+receiver.ID, nil).Object()["last_error"] != ""
	})
	d.Admin("PATCH", "/webhooks/"+receiver.ID, `{"disabled":true}`).Want(200) // so that a test that opens the file calls nobody
	d.Stop()

	// From here on it runs alone, so that its limit state is in the file.
	secrets := goldenSecrets{Issuer: startGoldenProvider(t)}
	d.Args = secrets.args()
	d.stepClock(3 * 24 * time.Hour)
	d.Restart()
	rig.Eventually(t, "February to be closed", func() bool { return len(d.Events("customer=acme&type=month.closed")) > 0 })
	d.Admin("POST", "/usage/import?replace=true&reason=A+load+test", "acme,2026-02-27T12:00:00Z,90").Want(200)
	d.Admin("POST", "/usage/ingest?source=mirror&all=true", goldenLog(20)).Want(200)
	d.Admin("PATCH", "/tiers/pro", `{"price":"59.90"}`).Want(200)
	d.Check(goldenLogin(3)).Want(200)
	secrets.Ticket = d.Check(`{"customer":"acme","cost":7}`).Want(200).Object()["ticket"].(string)
	secrets.Link = d.Admin("POST", "/customers/acme/links", `{"note":"Finance"}`).Want(201).Object()["secret"].(string)
	secrets.APIToken = d.Admin("POST", "/api-tokens", `{"name":"billing","scopes":["read"]}`).Want(201).Object()["token"].(string)
	secrets.Cookie = signInAtProvider(t, d.Daemon)
	d.Stop()
	rig.Run(t, "compact", "--data", d.Data).Want(0)
	saveGolden(t, "plans", contentOf(t, databaseIn(d.Data)))
	text, err := json.Marshal(secrets)
	must(t, err)
	saveGolden(t, "secrets", text)
}

// startGoldenProvider is an OpenID provider that signs everybody in at once, as a member of the group ops.
func startGoldenProvider(t *testing.T) (issuer string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	provider, routes := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "key", Algorithm: oidc.RS256}}}, http.NewServeMux()
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	provider.SetIssuer(server.URL)
	routes.Handle("/", provider)
	routes.HandleFunc("/auth", func(w http.ResponseWriter, r *http.Request) {
		back := url.Values{"state": {r.FormValue("state")}, "code": {r.FormValue("nonce")}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	})
	routes.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		claims := fmt.Sprintf(`{"iss":%q,"aud":"limiterd","sub":"1","exp":4900000000,"nonce":%q,"email":"ops@example.com","email_verified":true,"groups":["ops"]}`,
			server.URL, r.FormValue("code"))
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":"a","token_type":"Bearer","id_token":%q}`, oidctest.SignIDToken(key, "key", oidc.RS256, claims))
	})
	return server.URL
}

// signInAtProvider returns the session's cookie, as NAME=VALUE.
func signInAtProvider(t *testing.T, d *rig.Daemon) string {
	jar, err := cookiejar.New(nil)
	must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, d.AdminURL("/api/v1/sso/start"), nil)
	must(t, err)
	response, err := (&http.Client{Jar: jar}).Do(request)
	must(t, err)
	defer response.Body.Close()
	cookies := jar.Cookies(request.URL)
	if len(cookies) != 1 {
		t.Fatalf("the sign-in ends at %s with the cookies %v", response.Request.URL, cookies)
	}
	return cookies[0].String()
}
