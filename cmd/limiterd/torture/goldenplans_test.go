package torture

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// goldenSecrets is what callers held when the golden file of plans was closed.
type goldenSecrets struct{ Issuer, Cookie, Link, APIToken, Ticket string }

// args names the provider, which is not called until someone signs in.
func (s goldenSecrets) args() []string {
	return []string{
		"--oidc-issuer", s.Issuer, "--oidc-client-id", "limiterd", "--oidc-admins", "ops",
		"--portal-listen", "127.0.0.1:0", "--portal-url", "https://usage.example.com",
	}
}

func goldenLog(lines int) string {
	return accessLog(time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC), lines)
}

func goldenLogin(cost int) string {
	return fmt.Sprintf(`{"ip":"203.0.113.%d","path":"/shop/login","headers":{"x-version":"1.2"},"keys":{"account":"ann"},"cost":%[1]d}`, cost)
}

func TestAFileWithPlansEventsAndIngestsOpensWhole(t *testing.T) {
	t.Parallel()
	var secrets goldenSecrets
	must(t, json.Unmarshal(golden(t, 2, "secrets"), &secrets))
	data := goldenData(t, 2, "plans")
	rig.Run(t, "verify", "--data", data).Want(0)
	d := startAt(t, goldenTime, rig.Config{Data: data, Args: secrets.args()})

	items := func(list string) string { return `{"items":[` + list + `]}` }
	for path, want := range map[string]string{
		"/settings":  `{"currency":"EUR","ticket_seconds":3600,"auto_enforce":{"days_above":3,"grace_days":14}}`,
		"/tiers/pro": `{"rps":50,"price":"59.90","limits":{"monthly":{"count":100,"period":"month"},"slots":{"concurrent":2}}}`,
		"/customers": items(`{"id":"acme","emails":["ops@acme.example"]},{"id":"later","enforce_at":"2126-01-01T00:00:00Z"}`),
		"/rules":     items(`{"path":"/{app}/login","headers":{"x-version":"1.*"},"callers":["anonymous"],"last":true,"limit":{"per":["key:account"]}}`),

		"/api-tokens":           items(`{"name":"billing","scopes":["read"]}`),
		"/customers/acme/links": items(`{"note":"Finance"}`),
		"/webhooks":             items(`{"events":["quota.exhausted"],"disabled":true,"pending":1}`),
		"/events?customer=acme": items(`{"type":"quota.warning"},{"type":"quota.exhausted","data":{"used":100}},{"type":"month.closed"},
			{"type":"p95.revised","data":{"reason":"A load test"}},{"type":"p95.revised"},{"type":"p95.revised","imported":true}`),

		"/customers/acme/p95/monthly?to=2026-03":          items(`{"requests":90,"tier_name":"Pro","price":"49.90","currency":"EUR","final":true}`),
		"/customers/acme/p95/revisions?period=2026-02-27": items(`{"requests":100},{"requests":90,"reason":"A load test"}`),
		"/customers/acme/breakdown?from=2026-03":          items(`{"day":"2026-03-01","kind":"ingest","id":"mirror","requests":20},{"day":"2026-03-02","kind":"other","requests":7}`),
		"/usage/ingests":                                  items(`{"source":"mirror","requests":20}`),
		"/breaches?identity=publisher:p":                  items(`{"limit_name":"tier:monthly","count":1}`),
		"/callers?address=203.0.113.9":                    items(`{"identity":"ip:203.0.113.9"},{"identity":"customer:acme"}`),
		"/counters?rule=login&value=ann":                  items(`{"used":3,"remaining":2}`),

		"/counters?identity=customer:acme&limit_name=tier:monthly": items(`{"used":7}`),
		"/counters?identity=customer:acme&limit_name=tier:slots":   items(`{"used":1}`),
	} {
		wantJSON(t, path, d.Admin("GET", path, nil).Want(200), want)
	}
	if used, _ := d.Admin("GET", "/tokens/ci", nil).Object()["last_used"].(string); len(used) < 10 || used[:10] != "2026-02-27" {
		t.Errorf("the token was last used at %q", used)
	}

	portal := d.AwaitLog("ready")["portal_listen"].(string)
	wantJSON(t, "the link", rig.Call(t, "GET", "http://"+portal+"/api/v1/me", nil, "Authorization", "Bearer "+secrets.Link), `{"identity":"customer:acme"}`)
	wantJSON(t, "the session", rig.Call(t, "GET", d.AdminURL("/api/v1/session"), nil, "Cookie", secrets.Cookie), `{"name":"ops@example.com","role":"admin"}`)
	rig.Call(t, "GET", d.AdminURL("/api/v1/status"), nil, "Authorization", "Bearer "+secrets.APIToken).Want(200)
	wantJSON(t, "the key", d.Check(goldenLogin(2)), `{"allowed":true,"limit_name":"rule:login","remaining":0}`)
	wantJSON(t, "the ticket", rig.Call(t, "POST", d.URL("/v1/settle"), settlement(secrets.Ticket)), `{"settled":true}`)

	march := func() int64 { return requestsIn(records(d.Daemon, "/customers/acme/usage?from=2026-03&to=2026-04")) }
	d.Admin("POST", "/usage/ingest?source=mirror&all=true", goldenLog(25)).Want(200)
	grown := march()
	d.Admin("DELETE", "/usage/ingests/1", nil)
	if undone := march(); grown != 25+finalCost || undone != 5+finalCost {
		t.Errorf("March has %d requests after the log has grown by 5 lines, and %d after its first ingest is undone", grown, undone)
	}
}
