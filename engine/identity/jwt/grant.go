package jwt

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	gojwt "github.com/golang-jwt/jwt/v5"

	"github.com/limiterd/limiterd/engine/identity"
)

// grant is what a verified token says: who, and from when until when, in Unix seconds.
type grant struct {
	identity.Claims
	notBefore, expires int64
}

// grant checks the claims that do not depend on the time.
func (c *Config) grant(claims gojwt.MapClaims) (grant, error) {
	issuer, errIssuer := claims.GetIssuer()
	audience, errAudience := claims.GetAudience()
	expires, errExpires := claims.GetExpirationTime()
	notBefore, errNotBefore := claims.GetNotBefore()
	if err := errors.Join(errIssuer, errAudience, errExpires, errNotBefore); err != nil {
		return grant{}, err
	}
	switch {
	case expires == nil:
		return grant{}, errors.New("it has no exp claim")
	case len(c.Issuers) > 0 && !slices.Contains(c.Issuers, issuer):
		return grant{}, fmt.Errorf("its issuer is %q, not one of %q", issuer, c.Issuers)
	case c.Audience == "" && len(audience) > 0:
		return grant{}, fmt.Errorf("it is for the audience %q, and no audience is configured", audience)
	case c.Audience != "" && !slices.Contains(audience, c.Audience):
		return grant{}, fmt.Errorf("its audience is %q, not %q", audience, c.Audience)
	}

	g := grant{expires: expires.Unix()}
	if notBefore != nil {
		g.notBefore = notBefore.Unix()
	}
	g.Publisher, g.Customer, g.Tier = idClaim(claims, c.Claim), idClaim(claims, c.CustomerClaim), idClaim(claims, c.TierClaim)
	if g.Publisher == "" && g.Customer == "" {
		return grant{}, fmt.Errorf("its %q claim is not a string or number of 1 to %d bytes", c.Claim, identity.MaxPublisherBytes)
	}
	return g, nil
}

// idClaim reads a claim that holds an id. It is empty if the claim has no name, is absent, or cannot be an id.
func idClaim(claims gojwt.MapClaims, name string) (id string) {
	switch value := claims[name].(type) {
	case string:
		id = value
	case json.Number:
		id = value.String()
	}
	if name == "" || len(id) > identity.MaxPublisherBytes {
		return ""
	}
	return id
}
