package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/identity/jwt"
)

// firstKeysTimeout is how long a start waits for a JWKS. Until it answers, JWTs are ignored.
const firstKeysTimeout = 2 * time.Second

// JWTOptions is the flags for verifying JWTs.
type JWTOptions struct {
	JWTPublicKey     string   `group:"JWT" name:"jwt-public-key" placeholder:"FILE" help:"Verify JWTs with the keys in this PEM file. For a shared secret, set LIMITERD_JWT_SECRET."`
	JWTJWKSURL       string   `group:"JWT" name:"jwt-jwks-url" placeholder:"URL" help:"Verify JWTs with the keys published here. It needs --jwt-issuer."`
	JWTIssuers       []string `group:"JWT" name:"jwt-issuer" placeholder:"ISS" help:"The iss that a JWT must have. Repeat the flag for an issuer that spells it in several ways."`
	JWTAudience      string   `group:"JWT" name:"jwt-audience" placeholder:"AUD" help:"The aud that a JWT must have. Without this flag, it must have none."`
	JWTAlgorithms    []string `group:"JWT" name:"jwt-algorithms" placeholder:"ALG" help:"Accept only these, such as RS256. By default, any that fits the key."`
	JWTClaim         string   `group:"JWT" name:"jwt-claim" default:"sub" placeholder:"NAME" help:"The claim that holds the publisher id."`
	JWTCustomerClaim string   `group:"JWT" name:"jwt-customer-claim" placeholder:"NAME" help:"A claim that holds a customer's id. A JWT that has it counts as that customer."`
	JWTTierClaim     string   `group:"JWT" name:"jwt-tier-claim" placeholder:"NAME" help:"A claim that holds the id of the publisher's tier."`
}

// newVerifier gives nil if JWTs are not in use.
func newVerifier(h *host) (identity.Verifier, error) {
	options := h.options.JWTOptions
	keys, err := options.keys()
	if keys == nil || err != nil {
		return nil, err
	}
	verifier, err := jwt.New(jwt.Config{Keys: *keys, Issuers: options.JWTIssuers, Audience: options.JWTAudience,
		Algorithms: options.JWTAlgorithms, Claim: cmp.Or(options.JWTClaim, "sub"),
		CustomerClaim: options.JWTCustomerClaim, TierClaim: options.JWTTierClaim, Log: h.log})
	if err != nil {
		return nil, fmt.Errorf("--jwt-algorithms: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), firstKeysTimeout)
	defer cancel()
	if err := verifier.Refresh(ctx); err != nil && options.JWTPublicKey != "" {
		return nil, fmt.Errorf("--jwt-public-key: %w", err)
	} else if err != nil {
		h.log.Warn().Err(err).Msg("cannot fetch the JWT keys: JWTs are ignored until that works")
	}
	h.addJob(verifier.Run)
	return verifier, nil
}

// keys is nil if JWTs are not in use.
func (o *JWTOptions) keys() (*jwt.Source, error) {
	const sources = "LIMITERD_JWT_SECRET, --jwt-public-key and --jwt-jwks-url"
	shared, err := secret("LIMITERD_JWT_SECRET")
	if err != nil {
		return nil, err
	}
	given := slices.DeleteFunc([]string{shared, o.JWTPublicKey, o.JWTJWKSURL}, func(value string) bool { return value == "" })
	var keys jwt.Source
	switch {
	case len(given) > 1:
		return nil, errors.New("set only one of " + sources)
	case shared != "":
		if keys, err = jwt.Secret(shared); err != nil {
			return nil, fmt.Errorf("LIMITERD_JWT_SECRET: %w", err)
		}
	case o.JWTPublicKey != "":
		keys = jwt.PublicKeyFile(o.JWTPublicKey)
	case o.JWTJWKSURL != "" && len(o.JWTIssuers) == 0:
		return nil, errors.New("--jwt-jwks-url needs --jwt-issuer: a provider may sign for all its tenants with the same keys")
	case o.JWTJWKSURL != "":
		if keys, err = jwt.JWKS(o.JWTJWKSURL); err != nil {
			return nil, fmt.Errorf("--jwt-jwks-url: %w", err)
		}
	case o.JWTAudience+o.JWTCustomerClaim+o.JWTTierClaim != "" || len(o.JWTIssuers)+len(o.JWTAlgorithms) > 0 || cmp.Or(o.JWTClaim, "sub") != "sub":
		return nil, errors.New("the --jwt flags need a key: set one of " + sources)
	default:
		return nil, nil
	}
	return &keys, nil
}
