// Package jwt turns a JSON Web Token into a publisher or a customer.
package jwt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	gojwt "github.com/golang-jwt/jwt/v5"
	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/engine/identity"
)

const (
	// maxTokenBytes bounds the work that one junk token can cause.
	maxTokenBytes = 16 << 10
	// clockSkew is how far the issuer's clock may run ahead of ours. It applies
	// to nbf alone: an expired token is expired.
	clockSkew = 60 // seconds
)

// Config says which tokens to believe.
type Config struct {
	Keys Source
	// Issuers, if there are any, must include iss.
	Issuers []string
	// Audience must be in aud. When it is empty, a token that has any audience
	// is meant for someone else, and is ignored.
	Audience string
	// Algorithms narrows the ones that fit each key. Empty allows all that fit.
	Algorithms []string
	// Claim holds the publisher id, as a string or a number.
	Claim string
	// CustomerClaim and TierClaim, if set, hold the id of a customer and of a publisher's tier.
	CustomerClaim, TierClaim string
	Log                      zerolog.Logger
}

// Verifier implements identity.Verifier. It is safe for concurrent use, and
// believes no token until Refresh has succeeded once.
type Verifier struct {
	config Config
	parser *gojwt.Parser
	// Callers decide how often a token or a claim is ignored, so these logs are sampled.
	ignoredTokens, ignoredClaims zerolog.Logger
	ring                         atomic.Pointer[keyring]
	// unknownKey tells Run that the issuer may have rotated its keys.
	unknownKey chan struct{}
}

// New checks the configuration. It reads no keys: see Refresh and Run.
func New(config Config) (*Verifier, error) {
	if config.Claim == "" {
		return nil, errors.New("the claim that holds the publisher id has no name")
	}
	known := config.Keys.algorithms
	for _, name := range config.Algorithms {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("algorithm %q does not go with %s: choose from %s",
				name, config.Keys.name, strings.Join(known, ", "))
		}
	}
	if len(config.Algorithms) == 0 {
		config.Algorithms = known
	} else if slices.ContainsFunc(config.Algorithms, isEd25519) {
		config.Algorithms = slices.Concat(config.Algorithms, ed25519Algorithms())
	}
	v := &Verifier{
		config: config,
		// Times are checked at every use, not once at parsing.
		parser: gojwt.NewParser(gojwt.WithValidMethods(config.Algorithms),
			gojwt.WithJSONNumber(), gojwt.WithoutClaimsValidation()),
		ignoredTokens: config.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}),
		ignoredClaims: config.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}),
		unknownKey:    make(chan struct{}, 1),
	}
	v.ring.Store(newKeyring(nil))
	return v, nil
}

// Verify returns what token says of its bearer, if token is valid at now.
// It never waits for the network, and keeps no part of token.
func (v *Verifier) Verify(token string, now time.Time) (identity.Claims, bool) {
	if len(token) > maxTokenBytes || !strings.HasPrefix(token, "e") || strings.Count(token, ".") != 2 {
		return identity.Claims{}, false // base64 of "{" starts with "e"
	}
	ring, hash := v.ring.Load(), identity.HashToken(token)
	g, seen := ring.accepted.get(hash)
	if !seen {
		if _, refused := ring.refused.get(hash); refused {
			return identity.Claims{}, false
		}
		var err error
		if g, err = v.verify(ring, token); err != nil {
			ring.refused.put(hash, grant{})
			v.ignoredTokens.Warn().Str("reason", err.Error()).Msg("a JWT was passed over (said once a minute at most)")
			return identity.Claims{}, false
		}
		ring.accepted.put(hash, g)
	}
	if t := now.Unix(); t >= g.expires || t+clockSkew < g.notBefore {
		return identity.Claims{}, false
	}
	return g.Claims, true
}

// ReportUnknown logs a claim that names a customer or tier which does not exist.
func (v *Verifier) ReportUnknown(kind, id string) {
	v.ignoredClaims.Warn().Str(kind, id).Msg("a JWT names a customer or tier that does not exist, and that claim is ignored (said once a minute at most)")
}

// verify does the costly part. Its errors are logged, so they quote nothing
// from a token unless the issuer signed it.
func (v *Verifier) verify(ring *keyring, token string) (grant, error) {
	claims := gojwt.MapClaims{}
	parsed, err := v.parser.ParseWithClaims(token, claims, ring.keysFor)
	switch {
	case err == nil:
		return v.config.grant(claims)
	case errors.Is(err, gojwt.ErrTokenMalformed):
		return grant{}, errors.New("it is malformed")
	case errors.Is(err, errNoKey):
		v.refreshSoon()
		return grant{}, errNoKey
	}
	if parsed != nil && !ring.names(parsed) {
		v.refreshSoon() // with no kid to go by, a new key looks just like a wrong signature
	}
	return grant{}, errors.New("its signature or algorithm is wrong")
}

func (v *Verifier) refreshSoon() {
	select {
	case v.unknownKey <- struct{}{}:
	default:
	}
}
