package e2e

import (
	"crypto/tls"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// envoyClient calls a daemon's rate-limit service as Envoy does.
type envoyClient struct {
	t     *testing.T
	rls   rls.RateLimitServiceClient
	token string
}

func dialRLS(t *testing.T, d *rig.Daemon, security credentials.TransportCredentials) envoyClient {
	conn, err := grpc.NewClient(listenerOf(d, "rls_listen"), grpc.WithTransportCredentials(security), grpc.WithNoProxy())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return envoyClient{t: t, rls: rls.NewRateLimitServiceClient(conn)}
}

// try sends one descriptor. Its entries are pairs of key and value.
func (c envoyClient) try(domain string, hits uint32, entries ...string) (*rls.RateLimitResponse, error) {
	descriptor := new(common.RateLimitDescriptor)
	for i := 0; i < len(entries); i += 2 {
		descriptor.Entries = append(descriptor.Entries, &common.RateLimitDescriptor_Entry{Key: entries[i], Value: entries[i+1]})
	}
	ctx := metadata.AppendToOutgoingContext(c.t.Context(), "x-limiterd-token", c.token)
	return c.rls.ShouldRateLimit(ctx, &rls.RateLimitRequest{Domain: domain, HitsAddend: hits, Descriptors: []*common.RateLimitDescriptor{descriptor}})
}

// ask gives the answer as text, such as "OK left=2 X-RateLimit-Limit=3".
func (c envoyClient) ask(domain string, hits uint32, entries ...string) string {
	c.t.Helper()
	response, err := c.try(domain, hits, entries...)
	if err != nil {
		c.t.Fatal(err)
	}
	text := fmt.Sprintf("%v left=%d ", response.OverallCode, response.Statuses[0].LimitRemaining)
	for _, header := range append(response.ResponseHeadersToAdd, response.RequestHeadersToAdd...) {
		text += header.Key + "=" + header.Value + " "
	}
	return text + string(response.RawBody)
}

func wantPhrases(t *testing.T, got string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(got, phrase) {
			t.Errorf("no %q in %.1500s", phrase, got)
		}
	}
}

// yearly is a config file whose window does not turn during a test.
func yearly(count int) string {
	return fmt.Sprintf("domain: shop\ndescriptors:\n- key: user\n  rate_limit: {unit: year, requests_per_unit: %d}\n", count)
}

func rlsArgs(files deployment) []string {
	return []string{"--rls-listen", "127.0.0.1:0", "--rls-config", files.dir}
}

func TestEnvoyDomainLimiterdIsAnOrdinaryCheck(t *testing.T) {
	t.Parallel()
	d := startGuard(t, "--rls-listen", "127.0.0.1:0")
	d.Admin("POST", "/tiers", `{"id":"free", "name":"Free", "limits":{"monthly":{"count":10, "period":"month"}}}`).Want(201)
	d.Admin("POST", "/customers", `{"id":"acme", "name":"Acme"}`).Want(201)
	d.Admin("POST", "/rules", `{"id":"export", "path":"/export", "cost":2, "limit":{"count":2, "seconds":600, "per":["key:account"]}}`).Want(201)
	d.Admin("POST", "/rules", `{"id":"old", "headers":{"X-App-Version":"1.*"}, "limit":{"count":0}}`).Want(201)
	token := d.Admin("POST", "/tokens", `{"customer":"acme"}`).Want(201).Object()["token"].(string)
	c := dialRLS(t, d, insecure.NewCredentials())
	from := func(ip string, hits uint32, entries ...string) string {
		return c.ask("limiterd", hits, append(entries, "remote_address", ip)...)
	}

	wantPhrases(t, from("203.0.113.7", 3), "OK left=0", "X-RateLimit-Limit=3 ", "X-Limiterd-Identity=ip:203.0.113.7")
	d.Check(`{"ip":"203.0.113.7"}`).Want(429)
	wantPhrases(t, from("127.0.0.1", 0, "forwarded_for", "203.0.113.7,127.0.0.1"), "OVER_LIMIT", "Retry-After=", `"identity":"ip:203.0.113.7"`)
	wantPhrases(t, from("203.0.113.7", 0, "accept", "text/html", "customer", "nobody"), "OVER_LIMIT", "Content-Type=text/html", "Ask &lt;us&gt;")
	wantPhrases(t, from("203.0.113.7", 0, "path", "/health", "method", "GET"), "OK")
	wantPhrases(t, from("203.0.113.7", 5, "authorization", "Bearer "+token), "OK", "X-Limiterd-Identity=customer:acme")
	wantPhrases(t, from("203.0.113.7", 0, "customer", "acme"), "OK", "X-Limiterd-Identity=customer:acme")
	wantPhrases(t, from("203.0.113.7", 4, "publisher", "ann", "tier", "free"), "OK left=6")
	wantPhrases(t, from("203.0.113.8", 0, "cookie", "sid=one"), "X-Limiterd-Identity=session:")
	wantPhrases(t, from("203.0.113.9", 0, "x-app-version", "1.2"), "OVER_LIMIT", "rule:old")

	long := strings.Repeat("a", 50_000)
	wantPhrases(t, from("198.51.100.1", 0, "path", "/export", "account", long+"1"), "OK left=0")
	wantPhrases(t, from("198.51.100.2", 0, "path", "/export", "account", long+"1"), "OVER_LIMIT", "rule:export")
	wantPhrases(t, from("198.51.100.2", 0, "path", "/export", "account", long+"2"), "OK")
	wantPhrases(t, from("198.51.100.3", 9, "publisher", long+"1", "tier", "free"), "OK left=1")
	wantPhrases(t, from("198.51.100.3", 9, "publisher", long+"2", "tier", "free"), "OK left=1")
}

func TestEnvoyConfigFilesThroughEditsAndARestart(t *testing.T) {
	t.Parallel()
	files := newDeployment(t, "", "")
	files.write("shop.yaml", yearly(2)+"  burst: 5\n")
	refusedNode(t, rig.Config{Args: rlsArgs(files)}, "shop.yaml: line 5", `"burst"`)
	refusedNode(t, rig.Config{Args: []string{"--rls-listen", "127.0.0.1:0", "--rls-config", filepath.Join(files.dir, "missing")}}, "missing")
	refusedNode(t, rig.Config{Args: []string{"--rls-config", files.dir}}, "needs --rls-listen")

	files.write("shop.yaml", yearly(2))
	d := rig.Start(t, rig.Config{Args: rlsArgs(files)})
	c := dialRLS(t, d, insecure.NewCredentials())
	wantPhrases(t, c.ask("shop", 2, "user", "ann@example.com"), "OK left=0")
	wantPhrases(t, c.ask("shop", 0, "user", "ann@example.com"), "OVER_LIMIT")
	rig.Eventually(t, "a breach", func() bool { return d.LogLines("limit_name", "envoy:shop.user") != nil })

	files.write("shop.yaml", yearly(10))
	rig.Eventually(t, "the edit", func() bool { return len(d.LogLines("event", "rls_config_loaded")) == 2 })
	wantPhrases(t, c.ask("shop", 0, "user", "ann@example.com"), "OK left=6")
	files.write("shop.yaml", strings.Replace(yearly(99), "year", "decade", 1))
	rig.Eventually(t, "the bad edit to be logged", func() bool { return strings.Contains(d.Log(), "shop.yaml: line 4") })
	wantPhrases(t, c.ask("shop", 0, "user", "ann@example.com"), "OK left=5")
	c.ask("misspelt", 0, "user", "ann@example.com")
	if _, err := c.try("", 0); status.Code(err) != codes.InvalidArgument {
		t.Errorf("a call with no domain: %v", err)
	}
	metrics := rig.Call(t, "GET", d.URL("/metrics"), nil).Body
	wantPhrases(t, metrics, `limiterd_job_failing{name="rls_config"} 1`, "limiterd_rls_unknown_domain_total 1", "limiterd_rls_refused_total 1",
		`limiterd_rls_decisions_total{limit="envoy:shop.user",outcome="denied"} 1`)
	if _, err := c.try("shop", 0, "user", strings.Repeat("x", 4<<20)); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a call above 4 MiB: %v", err)
	}
	rig.Eventually(t, "the large call to be counted", func() bool {
		return strings.Contains(rig.Call(t, "GET", d.URL("/metrics"), nil).Body, "limiterd_rls_refused_total 2")
	})
	if strings.Contains(metrics+d.Log(), "ann@example.com") {
		t.Error("the log or the metrics show a descriptor's value")
	}

	files.write("shop.yaml", yearly(10))
	d.Restart()
	c = dialRLS(t, d, insecure.NewCredentials())
	wantPhrases(t, c.ask("shop", 0, "user", "ann@example.com"), "OK left=4")
	d.Admin("PATCH", "/settings", `{"shadow":true}`).Want(200)
	wantPhrases(t, c.ask("shop", 50, "user", "ann@example.com"), "OK left=0")
}

func TestEnvoyLimitsAreSharedThroughRedis(t *testing.T) {
	t.Parallel()
	files := newDeployment(t, "", "")
	files.write("shop.yaml", yearly(4))
	nodes := startNodes(t, startRedis(t, "redis-server").url(), rlsArgs(files)...)
	for i, want := range []string{"OK left=3", "OK left=2", "OK left=1", "OK left=0", "OVER_LIMIT", "OVER_LIMIT"} {
		wantPhrases(t, dialRLS(t, nodes.all[i%3], insecure.NewCredentials()).ask("shop", 0, "user", "ann"), want)
	}
}

func TestEnvoyNeedsTheTokenOrACertificate(t *testing.T) {
	t.Parallel()
	const token = "sesame-sesame-sesame"
	d := rig.Start(t, rig.Config{Args: []string{"--rls-listen", "127.0.0.1:0"}, Env: []string{"LIMITERD_CHECK_TOKEN=" + token}})
	c := dialRLS(t, d, insecure.NewCredentials())
	if _, err := c.try("limiterd", 0, "remote_address", "203.0.113.7"); status.Code(err) != codes.Unauthenticated {
		t.Errorf("with no token: %v", err)
	}
	c.token = token
	wantPhrases(t, c.ask("limiterd", 0, "remote_address", "203.0.113.7"), "OK left=3599")

	server, client := newCertificate(t), newCertificate(t)
	d.Args = append(d.Args, "--rls-tls-cert", server.certFile, "--rls-tls-key", server.keyFile, "--rls-client-ca", client.certFile)
	d.Restart()
	showing := func(shown ...tls.Certificate) envoyClient {
		return dialRLS(t, d, credentials.NewTLS(&tls.Config{RootCAs: server.pool(), Certificates: shown}))
	}
	for _, stranger := range []envoyClient{showing(), showing(newCertificate(t).pair)} {
		if _, err := stranger.try("limiterd", 0, "remote_address", "203.0.113.7"); err == nil {
			t.Error("a client without the authority's certificate was answered")
		}
	}
	wantPhrases(t, showing(client.pair).ask("limiterd", 0, "remote_address", "203.0.113.7"), "OK left=3598")
}

func TestEnvoyServiceWithGrpcurl(t *testing.T) {
	t.Parallel()
	grpcurl := rig.Need(t, "grpcurl")
	address := listenerOf(rig.Start(t, rig.Config{Args: []string{"--rls-listen", "127.0.0.1:0"}}), "rls_listen")
	call := func(method, body string) string {
		output, err := exec.Command(grpcurl, "-plaintext", "-d", body, address, method).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	}
	wantPhrases(t, call("envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit",
		`{"domain": "limiterd", "descriptors": [{"entries": [{"key": "remote_address", "value": "203.0.113.7"}]}]}`), `"OK"`, `"3599"`)
	for _, service := range []string{"", "ratelimit", "envoy.service.ratelimit.v3.RateLimitService"} {
		wantPhrases(t, call("grpc.health.v1.Health/Check", `{"service": "`+service+`"}`), `"SERVING"`)
	}
}
