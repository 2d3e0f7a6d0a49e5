package jwt

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func ecKey(id, more string) (private *ecdsa.PrivateKey, jwk string) {
	private = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	point, encode := must(private.PublicKey.Bytes()), base64.RawURLEncoding.EncodeToString
	return private, fmt.Sprintf(`{"kty":"EC","crv":"P-256","kid":%q,"x":%q,"y":%q%s}`, id, encode(point[1:33]), encode(point[33:]), more)
}

func TestJWKS(t *testing.T) {
	var body atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, body.Load().(string))
	}))
	defer server.Close()
	publish := func(keys ...string) { body.Store(`{"keys":[` + strings.Join(keys, ",") + `]}`) }

	first, firstJWK := ecKey("1", `,"use":"sig","alg":"ES256"`)
	second, secondJWK := ecKey("2", "")
	encrypting, encryptingJWK := ecKey("3", `,"use":"enc"`)
	shared := `{"kty":"oct","kid":"4","k":"` + base64.RawURLEncoding.EncodeToString([]byte(secret)) + `"}`
	publish(`{"kty":"future"}`, firstJWK, secondJWK, encryptingJWK, shared)
	v := ready(t, Config{Keys: must(JWKS(server.URL))})

	token := sign("ES256", first, nil, "kid", "1")
	wantPublisher(t, v, token, at(0), "alice")
	wantPublisher(t, v, sign("ES256", second, nil), at(0), "alice")
	wantPublisher(t, v, sign("ES256", second, nil, "kid", "1"), at(0), "")
	wantPublisher(t, v, sign("ES256", encrypting, nil, "kid", "3"), at(0), "")
	wantPublisher(t, v, sign("HS256", []byte(secret), nil, "kid", "4"), at(0), "")

	ring := v.ring.Load()
	for _, broken := range []string{"<html>", `{"jwks_uri":"x"}`, strings.Repeat(" ", maxJWKSBytes) + `{"keys":[]}`} {
		body.Store(broken)
		if err := v.Refresh(t.Context()); err == nil || !strings.Contains(err.Error(), server.URL) {
			t.Errorf("Refresh of %.20q: %v", broken, err)
		}
	}
	publish(secondJWK, firstJWK)
	if err := v.Refresh(t.Context()); err != nil || v.ring.Load() != ring {
		t.Errorf("failures or a new order emptied the cache (%v)", err)
	}

	publish(secondJWK)
	if err := v.Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantPublisher(t, v, token, at(0), "")
}

func TestRunFollowsTheIssuer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var published atomic.Value // the id of the issuer's one key
		var loads atomic.Int64
		source := Source{algorithms: []string{"HS256"}, load: func(context.Context) ([]key, error) {
			loads.Add(1)
			id, up := published.Load().(string)
			if !up {
				return nil, errors.New("down")
			}
			return []key{{id: id, algorithms: []string{"HS256"}, material: []byte(secret)}}, nil
		}}
		v := must(New(Config{Keys: source, Claim: "sub"}))
		go func() { _ = v.Run(t.Context()) }()
		token := func(id string) string { return sign("HS256", []byte(secret), nil, "kid", id) }
		pass := func(d time.Duration) {
			time.Sleep(d)
			synctest.Wait()
		}

		pass(time.Minute)
		published.Store("a")
		pass(refreshGap)
		wantPublisher(t, v, token("a"), at(0), "alice")

		published.Store("b")
		wantPublisher(t, v, token("b"), at(0), "")
		pass(refreshGap)
		wantPublisher(t, v, token("b"), at(0), "alice")

		published.Store("c")
		pass(refreshEvery)
		wantPublisher(t, v, token("b"), at(0), "")

		before := loads.Load()
		for i := range 600 {
			v.Verify(token(fmt.Sprint(i)), at(0))
			pass(100 * time.Millisecond)
		}
		if n := loads.Load() - before; n > 12 {
			t.Errorf("a minute of forged kids caused %d fetches", n)
		}
	})
}

func TestARotatedKeyWithNoKidIsReadEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var published atomic.Value
		published.Store("first " + secret)
		v := ready(t, Config{Keys: Source{algorithms: []string{"HS256"}, load: func(context.Context) ([]key, error) {
			return []key{{algorithms: []string{"HS256"}, material: []byte(published.Load().(string))}}, nil
		}}})
		go func() { _ = v.Run(t.Context()) }()
		published.Store("second " + secret)
		token := sign("HS256", []byte("second "+secret), nil)
		wantPublisher(t, v, token, at(0), "")
		time.Sleep(refreshGap)
		synctest.Wait()
		wantPublisher(t, v, token, at(0), "alice")
	})
}
