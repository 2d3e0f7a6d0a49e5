package jwt

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"errors"
	"fmt"
	"reflect"
	"slices"

	gojwt "github.com/golang-jwt/jwt/v5"
)

const (
	minRSABits     = 2048
	acceptedTokens = 256 << 10
	refusedTokens  = 16 << 10
)

var errNoKey = errors.New("no key matches its kid and algorithm")

// key is a verification key, with the only algorithms that may use it.
type key struct {
	id         string
	algorithms []string
	material   any
}

func rsaAlgorithms() []string {
	return []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"}
}

func publicAlgorithms() []string {
	return slices.Concat(rsaAlgorithms(), []string{"ES256", "ES384", "ES512"}, ed25519Algorithms())
}

func publicKey(material crypto.PublicKey) (key, error) {
	switch k := material.(type) {
	case *rsa.PublicKey:
		if k.N.BitLen() < minRSABits {
			return key{}, fmt.Errorf("an RSA key of %d bits is too weak: it needs %d", k.N.BitLen(), minRSABits)
		}
		return key{algorithms: rsaAlgorithms(), material: k}, nil
	case *ecdsa.PublicKey:
		if name, ok := map[int]string{256: "ES256", 384: "ES384", 521: "ES512"}[k.Params().BitSize]; ok {
			return key{algorithms: []string{name}, material: k}, nil
		}
	case ed25519.PublicKey:
		return key{algorithms: ed25519Algorithms(), material: k}, nil
	}
	return key{}, errors.New("the key is not RSA, Ed25519, or ECDSA on P-256, P-384 or P-521")
}

// keyring is one set of keys and the verdicts reached with it. New keys get a
// new keyring, so no verdict outlives the key behind it.
type keyring struct {
	keys []key
	// Two caches, so that forged tokens cannot push out real ones.
	accepted, refused *cache
}

func newKeyring(keys []key) *keyring {
	return &keyring{keys: keys, accepted: newCache(acceptedTokens), refused: newCache(refusedTokens)}
}

// holds reports whether the ring has exactly these keys, in any order.
func (r *keyring) holds(keys []key) bool {
	subset := func(a, b []key) bool {
		return !slices.ContainsFunc(a, func(x key) bool {
			return !slices.ContainsFunc(b, func(y key) bool { return reflect.DeepEqual(x, y) })
		})
	}
	return subset(keys, r.keys) && subset(r.keys, keys)
}

// names reports whether a key of the ring has the token's kid.
func (r *keyring) names(token *gojwt.Token) bool {
	id, _ := token.Header["kid"].(string)
	return id != "" && slices.ContainsFunc(r.keys, func(k key) bool { return k.id == id })
}

// keysFor returns the keys that may have signed token.
func (r *keyring) keysFor(token *gojwt.Token) (any, error) {
	if _, ok := token.Header["crit"]; ok {
		return nil, gojwt.ErrTokenMalformed // it demands an extension, and we know none
	}
	id, _ := token.Header["kid"].(string)
	var set gojwt.VerificationKeySet
	for _, k := range r.keys {
		if (id == "" || k.id == "" || id == k.id) && slices.Contains(k.algorithms, token.Method.Alg()) {
			set.Keys = append(set.Keys, k.material)
		}
	}
	if len(set.Keys) == 0 {
		return nil, errNoKey
	}
	return set, nil
}
