package portal

import (
	"net/http"
	"net/netip"
	"strings"

	"github.com/limiterd/limiterd/admin/portal/link"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

// identify finds who a request is answered for. With no bearer that is the address itself, even inside a customer's
// range, which other people may share. A bearer that proves nothing is refused, and gives the zero Caller.
func (s *Server) identify(r *http.Request, p *policy.Policy, addr netip.Addr) (caller identity.Caller, err error) {
	// Another scheme, such as Basic, may be meant for a proxy in front.
	secret, found := answer.CutBearer(r.Header.Get("Authorization"))
	if !found {
		return identity.Caller{ID: identity.Address(addr, p.IPv6Prefix())}, nil
	}
	chain := identity.Chain{Directory: p, Verifier: s.config.Verifier}
	chain.Identify(s.config.Now(), &identity.Evidence{Token: secret}, &caller) // with no address, no binding can match
	switch {
	case caller.Source == identity.AccessToken:
		return caller, nil
	case !strings.HasPrefix(secret, link.SecretPrefix):
		return identity.Caller{}, answer.NewProblem(http.StatusUnauthorized, "this token is not known; it may have expired or been revoked")
	case s.config.Links == nil:
		return identity.Caller{}, errFollower()
	}
	customer, ok := s.config.Links.Open(secret)
	if !ok {
		return identity.Caller{}, answer.NewProblem(http.StatusUnauthorized, "this link is incomplete, has expired or has been revoked")
	}
	return identity.Caller{ID: identity.Customer(customer)}, nil
}
