package e2e

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

func TestJWTs(t *testing.T) {
	const secret = "0123456789abcdef0123456789abcdef"
	private := ed25519.NewKeyFromSeed([]byte(secret))
	public := private.Public().(ed25519.PublicKey)
	der, _ := x509.MarshalPKIXPublicKey(public)
	keyFile, secretFile := filepath.Join(t.TempDir(), "key.pem"), filepath.Join(t.TempDir(), "secret")
	for path, content := range map[string][]byte{keyFile: pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}), secretFile: []byte(secret + "\r\n")} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","x":%q}]}`, base64.RawURLEncoding.EncodeToString(public))
	}))
	defer issuer.Close()

	const anonymous = "ip:203.0.113.7"
	for name, c := range map[string]struct {
		env    string
		method jwt.SigningMethod
		key    any
		want   string
	}{
		"secret":           {"LIMITERD_JWT_SECRET_FILE=" + secretFile, jwt.SigningMethodHS256, []byte(secret), "publisher:12345"},
		"public key":       {"LIMITERD_JWT_PUBLIC_KEY=" + keyFile, jwt.SigningMethodEdDSA, private, "publisher:12345"},
		"JWKS":             {"LIMITERD_JWT_JWKS_URL=" + issuer.URL, jwt.SigningMethodEdDSA, private, "publisher:12345"},
		"unreachable JWKS": {"LIMITERD_JWT_JWKS_URL=http://" + rig.FreeAddress(t), jwt.SigningMethodEdDSA, private, anonymous},
	} {
		t.Run(name, func(t *testing.T) {
			d := rig.Start(t, rig.Config{Env: []string{c.env}, Args: []string{"--jwt-issuer", "us", "--jwt-audience", "api", "--jwt-claim", "uid"}})
			for audience, want := range map[string]string{"api": c.want, "other": anonymous} {
				claims := jwt.MapClaims{"iss": "us", "aud": audience, "uid": 12345, "exp": time.Now().Add(time.Hour).Unix()}
				token, _ := jwt.NewWithClaims(c.method, claims).SignedString(c.key)
				if got := d.Check(map[string]any{"ip": "203.0.113.7", "token": token}).Want(200).Object()["identity"]; got != want {
					t.Errorf("a token for %s is %v, want %s", audience, got, want)
				}
			}
			if d.Stop(); strings.Contains(d.Log(), "eyJ") || strings.Contains(d.Log(), secret) {
				t.Error("the log has a token or the secret")
			}
		})
	}
}

func TestBadJWTAndProxyFlagsStopTheStart(t *testing.T) {
	for flags, want := range map[string]string{
		"--jwt-issuer us":                                   "need a key",
		"--jwt-jwks-url https://127.0.0.1/keys":             "needs --jwt-issuer",
		"--jwt-public-key missing.pem":                      "missing.pem",
		"--jwt-public-key a.pem --jwt-algorithms none":      `"none"`,
		"--jwt-public-key a.pem --jwt-jwks-url https://a/b": "only one",
		"--proxy-listen 127.0.0.1:0":                        "needs --upstream",
		"--upstream http://127.0.0.1:3000":                  "needs --proxy-listen",
		"--upstream localhost:3000":                         "http://",
	} {
		args := append([]string{"serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"}, strings.Fields(flags)...)
		if got := rig.Run(t, args...); got.Code == 0 || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s: %+v", flags, got)
		}
	}
}

func TestAJWTNamesItsCustomerOrTier(t *testing.T) {
	const secret = "0123456789abcdef0123456789abcdef"
	d := rig.Start(t, rig.Config{Env: []string{"LIMITERD_JWT_SECRET=" + secret}, Args: []string{
		"--jwt-customer-claim", "org", "--jwt-tier-claim", "plan", "--jwt-issuer", "https://login.example", "--jwt-issuer", "login.example",
	}})
	d.Admin("POST", "/tiers", `{"id": "pro", "name": "Pro", "limits": {"monthly": {"count": 7, "period": "month"}}}`).Want(201)
	d.Admin("POST", "/customers", `{"id": "acme", "name": "Acme"}`).Want(201)
	for _, c := range []struct{ issuer, org, plan, want string }{
		{"https://login.example", "acme", "pro", "customer:acme false"},
		{"login.example", "initech", "pro", "publisher:ann true"},
		{"login.example", "", "gold", "publisher:ann false"},
		{"elsewhere.example", "acme", "pro", "ip:203.0.113.7 false"},
	} {
		claims := jwt.MapClaims{"iss": c.issuer, "sub": "ann", "org": c.org, "plan": c.plan, "exp": time.Now().Add(time.Hour).Unix()}
		token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
		result := d.Check(map[string]any{"ip": "203.0.113.7", "token": token}).Want(200).Object()
		if got := fmt.Sprint(result["identity"], " ", result["limit_name"] == "tier:monthly"); got != c.want {
			t.Errorf("%+v: %v", c, result)
		}
	}
	if d.Stop(); len(d.LogLines("customer", "initech")) != 1 {
		t.Error(d.Log())
	}
}
