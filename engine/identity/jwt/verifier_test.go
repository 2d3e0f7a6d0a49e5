package jwt

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	gojwt "github.com/golang-jwt/jwt/v5"
	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/engine/identity"
)

const (
	secret = "0123456789abcdef0123456789abcdef"
	epoch  = 1_800_000_000
)

type claims = gojwt.MapClaims

func at(seconds int64) time.Time { return time.Unix(epoch+seconds, 0) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sign makes a token for alice that lasts an hour, with changes. A nil change removes the claim.
func sign(algorithm string, key any, changes claims, header ...any) string {
	c := claims{"sub": "alice", "exp": epoch + 3600}
	maps.Copy(c, changes)
	maps.DeleteFunc(c, func(_ string, v any) bool { return v == nil })
	token := gojwt.NewWithClaims(gojwt.GetSigningMethod(algorithm), c)
	for i := 0; i < len(header); i += 2 {
		token.Header[header[i].(string)] = header[i+1]
	}
	return must(token.SignedString(key))
}

func ready(t testing.TB, config Config) *Verifier {
	t.Helper()
	if config.Claim == "" {
		config.Claim = "sub"
	}
	v := must(New(config))
	if err := v.Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
	return v
}

func wantPublisher(t *testing.T, v *Verifier, token string, now time.Time, want string) {
	t.Helper()
	for range 2 { // fresh, then from the cache
		if got, ok := v.Verify(token, now); got.Publisher != want || ok != (want != "") {
			t.Errorf("Verify = %q, %v; want %q", got, ok, want)
		}
	}
}

func publicPEM(key any) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(key))}))
}

func keyFile(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key.pem")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestClaims(t *testing.T) {
	for name, c := range map[string]struct {
		config Config
		claims claims
		want   string
	}{
		"plain":                 {want: "alice"},
		"no expiry":             {claims: claims{"exp": nil}},
		"expiry as text":        {claims: claims{"exp": "2999-01-01"}},
		"expires this second":   {claims: claims{"exp": epoch}},
		"issuer's clock ahead":  {claims: claims{"nbf": epoch + 60}, want: "alice"},
		"not valid yet":         {claims: claims{"nbf": epoch + 61}},
		"issuer":                {config: Config{Issuers: []string{"a"}}, claims: claims{"iss": "a"}, want: "alice"},
		"another issuer":        {config: Config{Issuers: []string{"a"}}, claims: claims{"iss": "b"}},
		"second spelling":       {config: Config{Issuers: []string{"https://a", "a"}}, claims: claims{"iss": "a"}, want: "alice"},
		"no issuer":             {config: Config{Issuers: []string{"a"}}},
		"audience":              {config: Config{Audience: "api"}, claims: claims{"aud": []string{"web", "api"}}, want: "alice"},
		"another audience":      {config: Config{Audience: "api"}, claims: claims{"aud": "web"}},
		"no audience":           {config: Config{Audience: "api"}},
		"unexpected audience":   {claims: claims{"aud": "web"}},
		"number past a float64": {config: Config{Claim: "uid"}, claims: claims{"uid": json.Number("9007199254740993")}, want: "9007199254740993"},
		"no id":                 {claims: claims{"sub": nil}},
		"id is a list":          {claims: claims{"sub": []string{"alice"}}},
		"id too long":           {claims: claims{"sub": strings.Repeat("a", 257)}},
		"algorithm not chosen":  {config: Config{Algorithms: []string{"HS512"}}},
	} {
		t.Run(name, func(t *testing.T) {
			c.config.Keys = must(Secret(secret))
			wantPublisher(t, ready(t, c.config), sign("HS256", []byte(secret), c.claims), at(0), c.want)
		})
	}
}

func TestCustomerAndTierClaims(t *testing.T) {
	named := ready(t, Config{Keys: must(Secret(secret)), CustomerClaim: "org", TierClaim: "plan"})
	plain := ready(t, Config{Keys: must(Secret(secret))})
	for _, c := range []struct {
		verifier *Verifier
		claims   claims
		want     identity.Claims
	}{
		{named, claims{"org": 42, "plan": "pro"}, identity.Claims{Publisher: "alice", Customer: "42", Tier: "pro"}},
		{named, claims{"org": "acme", "sub": nil}, identity.Claims{Customer: "acme"}},
		{named, claims{"org": []string{"acme"}}, identity.Claims{Publisher: "alice"}},
		{plain, claims{"org": "acme", "": "acme"}, identity.Claims{Publisher: "alice"}},
	} {
		if got, ok := c.verifier.Verify(sign("HS256", []byte(secret), c.claims), at(0)); got != c.want || !ok {
			t.Errorf("%v gives %+v, %v", c.claims, got, ok)
		}
	}
}

func TestEitherNameOfEd25519AllowsBoth(t *testing.T) {
	private := ed25519.NewKeyFromSeed([]byte(secret))
	for _, name := range ed25519Algorithms() {
		v := ready(t, Config{Keys: PublicKeyFile(keyFile(t, publicPEM(private.Public()))), Algorithms: []string{name}})
		wantPublisher(t, v, sign("EdDSA", private, nil), at(0), "alice")
		wantPublisher(t, v, sign("Ed25519", private, nil), at(0), "alice")
	}
}

func TestPublicKeys(t *testing.T) {
	r := must(rsa.GenerateKey(rand.Reader, 2048))
	e := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	d := ed25519.NewKeyFromSeed([]byte(secret))
	text := publicPEM(r.Public()) + publicPEM(e.Public()) + publicPEM(d.Public())
	fromWindows := "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	v := ready(t, Config{Keys: PublicKeyFile(keyFile(t, fromWindows))})
	for algorithm, key := range map[string]any{"RS256": r, "PS384": r, "ES256": e, "EdDSA": d, "Ed25519": d} {
		wantPublisher(t, v, sign(algorithm, key, nil, "kid", "any"), at(0), "alice")
	}
	for _, token := range []string{
		sign("none", gojwt.UnsafeAllowNoneSignatureType, nil),
		sign("HS256", []byte(publicPEM(r.Public())), nil),
		sign("ES256", must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), nil),
		sign("EdDSA", d, nil, "crit", []string{"b64"}),
		sign("EdDSA", d, claims{"padding": strings.Repeat("a", maxTokenBytes)}),
	} {
		wantPublisher(t, v, token, at(0), "")
	}
}

func TestBadConfiguration(t *testing.T) {
	load := func(text string) error {
		_, err := PublicKeyFile(keyFile(t, text)).load(t.Context())
		return err
	}
	good := publicPEM(ed25519.NewKeyFromSeed([]byte(secret)).Public())
	_, short := Secret("hunter2")
	_, pemSecret := Secret(good)
	_, address := JWKS("example.com/keys")
	_, algorithm := New(Config{Keys: PublicKeyFile(""), Claim: "sub", Algorithms: []string{"HS256"}})
	for want, err := range map[string]error{
		"at least 32":     short,
		"is a PEM key":    pemSecret,
		"https://":        address,
		`"HS256" does no`: algorithm,
		"no key found":    load("ssh-ed25519 AAAA"),
		"1 of its 2":      load(good + good[:40]),
		"PRIVATE KEY":     load(strings.ReplaceAll(good, "PUBLIC", "PRIVATE")),
		"too weak":        load(publicPEM(must(rsa.GenerateKey(rand.Reader, 1024)).Public())),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestCachedTokenKeepsItsTimes(t *testing.T) {
	v := ready(t, Config{Keys: must(Secret(secret))})
	token := sign("HS256", []byte(secret), claims{"nbf": epoch + 600})
	wantPublisher(t, v, token, at(0), "")
	v.parser = nil // a second verification would panic
	wantPublisher(t, v, token, at(3599), "alice")
	wantPublisher(t, v, token, at(3600), "")
}

func TestKnownAndJunkTokensAllocateNothing(t *testing.T) {
	v := ready(t, Config{Keys: must(Secret(secret))})
	for _, token := range []string{sign("HS256", []byte(secret), nil), sign("HS256", []byte("forged"), nil), "opaque"} {
		if n := testing.AllocsPerRun(10, func() { v.Verify(token, at(0)) }); n > 0 {
			t.Errorf("%v allocations for %s", n, token)
		}
	}
}

func TestCacheIsBoundedAndDropsTheExpiringFirst(t *testing.T) {
	c, lasting := newCache(1024), identity.HashToken("lasting")
	c.put(lasting, grant{expires: 2})
	for i := range 20_000 {
		c.put(identity.HashToken(strconv.Itoa(i)), grant{expires: 1})
	}
	size := 0
	for i := range c.shards {
		size += len(c.shards[i].grants)
	}
	if _, kept := c.get(lasting); size != 1024 || !kept {
		t.Errorf("size %d, lasting token kept: %v", size, kept)
	}
}

func TestLogGivesAReasonAndNoToken(t *testing.T) {
	var log strings.Builder
	v := ready(t, Config{Keys: must(Secret(secret)), Log: zerolog.New(&log).Level(zerolog.WarnLevel)})
	for i := range 5 {
		v.Verify(sign("HS256", []byte(secret), claims{"aud": "web", "jti": i}), at(0))
	}
	if text := log.String(); strings.Count(text, "\n") != 1 || !strings.Contains(text, "audience") || strings.Contains(text, "eyJ") {
		t.Errorf("log: %s", text)
	}
}

func BenchmarkVerify(b *testing.B) {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	v := ready(b, Config{Keys: PublicKeyFile(keyFile(b, publicPEM(key.Public())))})
	token := sign("RS256", key, nil)
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			must(v.verify(v.ring.Load(), token))
		}
	})
	for name, token := range map[string]string{"seen": token, "junk": "not-a-jwt"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				v.Verify(token, at(0))
			}
		})
	}
}
