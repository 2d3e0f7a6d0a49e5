package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

func TestThePortalAnswersAsTheAdminAPIDoes(t *testing.T) {
	p := startPortal(t)
	token := p.tokens["acme"]
	var me struct {
		Identity, Name, Tier, State string
		Plan                        struct{ Price string }
		Limits                      []struct {
			Name      string `json:"limit_name"`
			Remaining int
		}
		P95 *struct{ Period string }
	}
	p.get("/me", token).Want(200).Decode(&me)
	if got := fmt.Sprintln(me.Identity, me.Name, me.Tier, me.State, me.Plan.Price); got != "customer:acme acme <b>Inc</b> pro ENFORCEMENT 249.00\n" ||
		len(me.Limits) != 2 || fmt.Sprint(me.Limits[1]) != "{tier:monthly 996}" || me.P95 == nil || me.P95.Period != time.Now().UTC().Format("2006-01") {
		t.Errorf("got %+v", me)
	}
	for _, path := range p.paths()[1:] {
		for _, query := range []string{"?from=2000-01", "?from=2000-01&limit=1", "?format=csv&bom=true", "?from=soon", "?form=2000-01"} {
			rig.Eventually(t, "the same answer to "+path+query, func() bool { // a slot may end between the two
				own, admins := p.get(path+query, token), p.Admin("GET", "/customers/acme"+strings.TrimPrefix(path, "/me")+query, nil)
				return own.Status == admins.Status && own.Body == admins.Body && own.Header.Get("Content-Disposition") == admins.Header.Get("Content-Disposition")
			})
		}
	}

	tiered := p.Admin("POST", "/tokens", `{"publisher": "42", "tier": "pro"}`).Want(201).Object()["token"].(string)
	wantInBody(t, p.get("/me", tiered), `"identity":"publisher:42"`, `"tier":"pro"`, `"tier:monthly"`, `"p95":null`)
}

func TestADenialLinksToTheAllowance(t *testing.T) {
	p := startPortal(t)
	p.Admin("PATCH", "/settings", `{"anonymous_hourly": 2}`).Want(200)
	p.Check(`{"ip": "2001:db8::1", "cost": 2}`)
	wantInBody(t, p.Check(`{"ip": "2001:db8::1"}`), `"portal_url":"`+portalURL+`"`)
	page := rig.Call(t, "GET", p.URL("/v1/auth"), nil, "X-Forwarded-For", "2001:db8::1", "X-Forwarded-Uri", "/", "Accept", "text/html")
	wantInBody(t, page.Want(429), `href="`+portalURL+`"`)
	wantInBody(t, p.get("/me", "", "X-Forwarded-For", "2001:db8::2").Want(200), `2001:db8::/64"`, `"used":2,`, `"remaining":0,`)

	until := time.Now().UTC().Add(time.Hour).Format(time.RFC3339)
	p.Admin("POST", "/rules", `{"identities": ["ip:203.0.113.66"], "limit": {"count": 0}, "expires": "`+until+`"}`).Want(201)
	wantInBody(t, p.get("/me", "", "X-Forwarded-For", "203.0.113.66"), `"blocked":true,"blocked_until":"`+until)
}

func TestLinksFromTheCommandLine(t *testing.T) {
	p := startPortal(t)
	made := p.CLI("links", "add", "acme", "--note", "Finance", "--json").Object()
	id, secret := made["id"].(string), made["secret"].(string)
	expires, err := time.Parse(time.RFC3339, made["expires"].(string))
	if made["url"] != portalURL+"/#"+secret || err != nil || time.Until(expires).Round(24*time.Hour) != 30*24*time.Hour {
		t.Errorf("got %v", made)
	}
	p.CLI("links", "add", "acme", "--expires", "7d").Want(0, portalURL+"/#lml_", "only its hash is kept")
	p.CLI("links", "list", "acme").Want(0, id, "Finance")
	p.CLI("links", "revoke", "acme", id).Want(0, "removed "+id)
	p.get("/me", secret).Want(401)
	audit := p.Admin("GET", "/audit?kind=link&object="+id, nil)
	wantInBody(t, audit, `"action":"create"`, `"action":"delete"`)
	wantNotInBody(t, audit, secret, "sha256")

	p.Admin("POST", "/customers/nobody/links", nil).Want(404)
	for field, body := range map[string]string{"expires": `{"expires": "2001-01-01T00:00:00Z"}`, "note": `{"note": "a\nb"}`} {
		wantInBody(t, p.Admin("POST", "/customers/acme/links", body).Want(422), `"body.`+field)
	}
	wantInBody(t, p.Admin("POST", "/customers/acme/links", `{"expires": "2999-01-01T00:00:00Z"}`).Want(422), "within a year")
}

func TestAMailsLinkOpensThePortal(t *testing.T) {
	smtp, inbox := rig.FreeAddress(t), rig.FreeAddress(t)
	mailpit := rig.Spawn(t, "mailpit", "--smtp", smtp, "--listen", inbox, "--database", t.TempDir()+"/mail.db", "--disable-version-check", "--smtp-disable-rdns")
	mailpit.AwaitPort(smtp)
	mailpit.AwaitPort(inbox)
	p := startPortal(t, "--smtp-url", "smtp://"+smtp, "--mail-from", "billing@example.com")
	p.Admin("PATCH", "/settings", `{"mail_events": ["customer.state_changed"]}`).Want(200)
	p.Admin("PATCH", "/customers/acme", `{"state": "EVALUATION"}`).Want(200)

	var mail rig.Response
	rig.Eventually(t, "the mail", func() bool {
		mail = rig.Call(t, "GET", "http://"+inbox+"/view/latest.txt", nil)
		return mail.Status == 200
	})
	_, rest, found := strings.Cut(mail.Body, portalURL+"/#")
	if !found {
		t.Fatalf("there is no link in %s", mail.Body)
	}
	secret := strings.Fields(rest)[0]
	wantInBody(t, p.get("/me", secret), `"customer:acme"`)
	wantNotInBody(t, p.Admin("GET", "/backup", nil).Want(200), secret)
	p.Admin("DELETE", fmt.Sprint("/customers/acme/links/", p.Admin("GET", "/customers/acme/links", nil).Items()[0]["id"]), nil).Want(204)
	p.get("/me", secret).Want(401)
}

func TestAFollowersPortalShowsLimitsAndHidesThePrimary(t *testing.T) {
	url := startRedis(t, "redis-server").url()
	primary := rig.Start(t, nodeConfig(url))
	primary.Admin("POST", "/customers", `{"name": "Acme"}`).Want(201)
	token := primary.Admin("POST", "/tokens", `{"customer": "acme"}`).Want(201).Object()["token"].(string)
	link := primary.Admin("POST", "/customers/acme/links", nil).Want(201).Object()["secret"].(string)
	p := &portalRig{Daemon: rig.Start(t, nodeConfig(url, "--follower", "--portal-listen", "127.0.0.1:0")), t: t}
	rig.Eventually(t, "the policy", func() bool { return p.get("/me", token).Status == 200 })
	wantInBody(t, p.get("/me", token), `"name":"Acme"`, `"has_history":false`)
	wantNotInBody(t, p.get("/me/usage", token).Want(409), "127.0.0.1")
	wantNotInBody(t, p.get("/me", link).Want(409), "127.0.0.1")
	p.Admin("POST", "/customers/acme/links", nil).Want(409)
}

func TestThePortalTakesAJWTOverTLS(t *testing.T) {
	const secret = "0123456789abcdef0123456789abcdef"
	c := newCertificate(t)
	d := rig.Start(t, rig.Config{Env: []string{"LIMITERD_JWT_SECRET=" + secret}, Args: []string{
		"--portal-listen", "127.0.0.1:0", "--portal-tls-cert", c.certFile, "--portal-tls-key", c.keyFile, "--jwt-issuer", "us", "--jwt-audience", "api",
	}})
	origin := "https://" + portalAddress(d)
	d.Admin("POST", "/customers", `{"name": "Acme"}`).Want(201)
	wantInBody(t, d.Admin("POST", "/customers/acme/links", nil), `"url":"`+origin+"/#")

	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: c.pool()}, DisableKeepAlives: true}}
	for key, want := range map[string]string{secret: `"identity":"publisher:42"`, secret + "x": `"status":401`} {
		claims := jwt.MapClaims{"iss": "us", "aud": "api", "sub": "42", "exp": time.Now().Add(time.Hour).Unix()}
		token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(key))
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, origin+"/api/v1/me", nil)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil || !strings.Contains(string(body), want) {
			t.Errorf("got %s, %v; want %s", body, err, want)
		}
	}
}

func TestBadPortalFlagsStopTheStart(t *testing.T) {
	for flags, want := range map[string]string{
		"--portal-url usage.example.com":                      "--portal-url must look like https://HOST",
		"--portal-url https://usage.example.com/#x":           "no user, query or fragment",
		"--portal-tls-cert a --portal-tls-key b":              "need --portal-listen",
		"--portal-listen 127.0.0.1:0 --portal-tls-cert a.pem": "--portal-tls-cert and --portal-tls-key go together",
	} {
		args := []string{"serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"}
		rig.Run(t, append(args, strings.Fields(flags)...)...).Want(1, want)
	}
}
