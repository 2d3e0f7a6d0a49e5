package jwt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/MicahParks/jwkset"
)

const (
	maxJWKSBytes = 1 << 20
	maxRedirects = 5
	fetchTimeout = 10 * time.Second
)

// JWKS is the key set that an issuer publishes at a URL.
func JWKS(address string) (Source, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return Source{}, errors.New("the JWKS URL must start with https:// or http://")
	}
	client := &http.Client{Timeout: fetchTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return errors.New("too many redirects")
		}
		if u.Scheme == "https" && next.URL.Scheme != "https" {
			return errors.New("redirected away from https")
		}
		return nil
	}}
	return Source{name: "a JWKS", algorithms: publicAlgorithms(), load: func(ctx context.Context) ([]key, error) {
		keys, err := fetchJWKS(ctx, client, address)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", u.Redacted(), err)
		}
		return keys, nil
	}}, nil
}

func fetchJWKS(ctx context.Context, client *http.Client, address string) ([]key, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, err
	}
	request.Close = true // the next fetch is minutes away
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, which the caller adds
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d", response.StatusCode)
	}
	var set struct {
		Keys []jwkset.JWKMarshal `json:"keys"`
	}
	if err := json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxJWKSBytes)).Decode(&set); err != nil {
		return nil, fmt.Errorf("it is not a JWKS of at most %d bytes: %w", maxJWKSBytes, err)
	}
	if set.Keys == nil {
		return nil, errors.New(`it has no "keys" (for an OpenID configuration, use the jwks_uri that it names)`)
	}
	var keys []key
	for _, member := range set.Keys {
		if k, ok := signingKey(member); ok {
			keys = append(keys, k)
		}
	}
	return keys, nil
}

// signingKey skips what RFC 7517 lets a set hold beside public signing
// keys. That includes shared secrets: a published one is no secret.
func signingKey(member jwkset.JWKMarshal) (key, bool) {
	if member.USE != "" && member.USE != jwkset.UseSig {
		return key{}, false
	}
	member.X5C = nil // the URL vouches for the key; its certificate adds nothing
	parsed, err := jwkset.NewJWKFromMarshal(member, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{SkipAll: true})
	if err != nil {
		return key{}, false
	}
	k, err := publicKey(parsed.Key())
	if err != nil {
		return key{}, false
	}
	k.id = member.KID
	if only := member.ALG.String(); only != "" {
		k.algorithms = slices.DeleteFunc(k.algorithms, func(name string) bool { return name != only && (!isEd25519(name) || !isEd25519(only)) })
	}
	return k, len(k.algorithms) > 0
}
