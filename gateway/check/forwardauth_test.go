package check

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

const client = "X-Forwarded-For: 203.0.113.7"

// blocking blocks a path, so that the 429 shows who the caller was taken for.
func blocking(t *testing.T, path string, edit func(*policy.Settings)) listening {
	return listen(t, "", func(d *policy.Draft, s *policy.Settings) {
		s.CallersPerSite = nil
		edit(s)
		_, err := d.PutRule(policy.Rule{ID: "block", Path: path, Limit: policy.Window(0, 1)})
		if err == nil {
			_, err = d.PutToken(policy.Token{Publisher: "p", SHA256: fmt.Sprintf("%x", identity.HashToken("good"))})
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestForwardAuthAnswersEachProxyItsOwnWay(t *testing.T) {
	l := listen(t, "", nil)
	l.want(l.send("GET /v1/denied", "", client), 429, `"retry_after":1,`, "2 0 1 1")
	l.want(l.send("DELETE /v1/auth?cost=0", "", client), 200, "", "2 1 3660")
	l.want(l.send("GET /v1/auth-nginx", "", client), 200, "", "2 0 3660")
	l.want(l.send("GET /v1/auth-nginx", "", client), 403, "", "2 0 3660 3660")
	l.want(l.send("GET /v1/denied", "", client, "Accept: text/html"), 429, "Ask &#34;us&#34; &lt;b&gt;", "2 0 3660 3660")

	r := l.send("GET /v1/auth", "", client, "Origin: https://app.example.com")
	l.want(r, 429, `"error":"rate limit exceeded"`, "2 0 3660 3660")
	for name, want := range map[string]string{
		"Cache-Control": "no-store", "Content-Type": "application/json", "Access-Control-Allow-Origin": "https://app.example.com",
		"Access-Control-Expose-Headers": "X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset, Retry-After",
	} {
		if got := r.header.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestForwardAuthFindsTheCaller(t *testing.T) {
	plain := blocking(t, "", func(s *policy.Settings) { s.SessionCookie, s.TokenHeader, s.TokenQuery = "sid", "X-Api-Key", "key" })
	cdn := blocking(t, "", func(s *policy.Settings) { s.ClientIPHeader = "CF-Connecting-IP" })
	for _, c := range []struct {
		server  listening
		headers []string
		caller  string
	}{
		{plain, []string{"X-Forwarded-For: 192.0.2.1, 203.0.113.7", "X-Real-Ip: 192.0.2.2"}, "ip:203.0.113.7"},
		{plain, []string{"X-Forwarded-For: 192.0.2.1, 203.0.113.7", "x-forwarded-for: 127.0.0.9"}, "ip:203.0.113.7"},
		{plain, []string{"X-Forwarded-For: 203.0.113.7, unix:"}, "ip:203.0.113.7"},
		{plain, []string{"X-Forwarded-For: 192.0.2.1, junk"}, "ip:127.0.0.1"},
		{plain, nil, "ip:127.0.0.1"},
		{plain, []string{client, "Cookie: a={b c}", "Cookie: x=1; sid=abc"}, "session:"},
		{plain, []string{client, "Cookie: xsid=abc; sid="}, "ip:203.0.113.7"},
		{plain, []string{client, "Authorization: bearer good"}, "publisher:p"},
		{plain, []string{client, "Authorization: Basic good"}, "ip:203.0.113.7"},
		{plain, []string{client, "X-Api-Key: good", "Authorization: Bearer other"}, "publisher:p"},
		{plain, []string{client, "X-Forwarded-Uri: /?q=1;2&key=g%6Fod"}, "publisher:p"},
		{plain, []string{client, "X-Api-Key: junk", "Authorization: Bearer good"}, "publisher:p"},
		{plain, []string{client, "X-Api-Key: junk", "X-Forwarded-Uri: /?key=a&key=b&key=good"}, "publisher:p"},
		{plain, []string{client, "X-Api-Key: good", "X-Api-Key: a", "X-Api-Key: b"}, "publisher:p"},
		{plain, []string{client, "Authorization: Bearer good", "Authorization: Basic a"}, "publisher:p"},
		{cdn, []string{"X-Forwarded-For: 192.0.2.1, 127.0.0.9", "CF-Connecting-IP: 203.0.113.7"}, "ip:203.0.113.7"},
		{cdn, []string{client, "CF-Connecting-IP: 192.0.2.1", "Cookie: sid=abc"}, "ip:203.0.113.7"},
	} {
		c.server.want(c.server.send("GET /v1/auth", "", c.headers...), 429, `"identity":"`+c.caller, "0 0 3600 3600")
	}
}

func TestEnvoysPathIsTheEndUsersAndItsHeadersAreNotBelieved(t *testing.T) {
	l := blocking(t, "/check", func(s *policy.Settings) { s.CallersPerSite = new(int64(3)) })
	l.want(l.send("POST /v1/auth/../check", "", client, "X-Forwarded-Uri: /other"), 429, "rule:block", "0 0 3600 3600")
	l.want(l.send("GET /v1/auth/other", "", client, "X-Forwarded-Uri: /check"), 200, "", "2 1 3660")
	l.want(l.send("OPTIONS /v1/auth/other", "", client), 200, "", "2 0 3660")
	l.want(l.send("OPTIONS /v1/auth/other", "", client, "Access-Control-Request-Method: PUT"), 200, "", "6 5 3660")
}

func TestNothingThatAnEndUserSendsMakesAnError(t *testing.T) {
	l := listen(t, "", nil)
	for _, header := range []string{"Cookie: " + strings.Repeat("x", 1<<20), "X-Bad: \x01", "Bad Name : x", "Content-Length: x", "Host: twice"} {
		l.want(l.send("GET /v1/auth", "", client, header), 429, "cannot be checked", "0 0 3600 3600")
		l.want(l.send("GET /v1/auth-nginx", "", client, header), 403, "", "0 0 3600 3600")
		l.want(l.send("GET /v1/denied", "", client, header), 429, "cannot be checked", "0 0 3600 3600")
	}
	l.want(l.send("GET /v1/auth/"+strings.Repeat("x", 70_000), "", client), 429, "cannot be checked", "0 0 3600 3600")
	for _, headers := range [][]string{{"Content-Length: 99999999", "Expect: 100-continue"}, {"Transfer-Encoding: chunked"}} {
		if r := l.send("POST /v1/auth", "", append(headers, client)...); r.status != http.StatusOK {
			t.Errorf("%q with no body: %d", headers, r.status)
		}
	}
	l.want(l.send("POST /v1/auth", strings.Repeat("x", 3<<20)), 200, "", "2 1 3660")
}

func TestAnAnswerToAProxyIsNeverStoredAndNamesTheCaller(t *testing.T) {
	l := listen(t, "", func(d *policy.Draft, _ *policy.Settings) {
		if _, err := d.PutToken(policy.Token{Publisher: "Möwe 100%+", SHA256: fmt.Sprintf("%x", identity.HashToken("good"))}); err != nil {
			t.Fatal(err)
		}
	})
	for i, want := range []string{"ip:203.0.113.7", "ip:203.0.113.7", ""} {
		r := l.send("GET /v1/auth-nginx", "", client)
		if r.header.Get("Cache-Control") != "no-store" || r.header.Get("X-Limiterd-Identity") != want {
			t.Errorf("answer %d: %+v", i, r)
		}
	}
	if got := l.send("GET /v1/auth", "", client, "Authorization: Bearer good").header.Get("X-Limiterd-Identity"); got != "publisher:M%C3%B6we%20100%25%2B" {
		t.Error(got)
	}
}

func TestIngressNginxIsAskedOnlyItsOwnHeaders(t *testing.T) {
	l := blocking(t, "/login", func(*policy.Settings) {})
	const method, lie = "X-Original-Method: POST", "X-Forwarded-Uri: /health"
	for _, url := range []string{"https://shop.example/login?next=/", "http://shop.example?#/login", "/login"} {
		l.want(l.send("GET /v1/auth-ingress", "", client, method, "X-Original-URL: "+url, lie), 403, "", "0 0 3600 3600")
		l.want(l.send("GET /v1/denied-ingress", "", client, method, "X-Original-URL: "+url, lie), 429, "rule:block", "0 0 3600 3600")
	}
	l.want(l.send("GET /v1/auth-ingress", "", client, method, "X-Original-URL: https://shop.example/", "X-Forwarded-Uri: /login"), 200, "", "2 1 3660")
}
