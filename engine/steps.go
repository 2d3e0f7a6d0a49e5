package engine

import (
	"fmt"

	"github.com/limiterd/limiterd/engine/identity"
)

// Step is what one source made of a request.
type Step struct {
	Source  identity.Source
	Matched bool
	Detail  string // a sentence for people, with no secret in it
}

func describeChain(r *Request, caller *identity.Caller) (steps []Step) {
	for source := range caller.Source + 1 {
		matched := source == caller.Source && caller.ID.Kind != identity.None
		steps = append(steps, Step{Source: source, Matched: matched, Detail: describeStep(source, matched, r, caller)})
	}
	return steps
}

func describeStep(source identity.Source, matched bool, r *Request, caller *identity.Caller) string {
	switch {
	case source == identity.AccessToken && matched && (r.Publisher != "" || caller.ID == identity.Customer(r.Customer)):
		return fmt.Sprintf("The app named %s.", caller.ID)
	case source == identity.AccessToken && matched:
		return fmt.Sprintf("The token belongs to %s.", caller.ID)
	case source == identity.AccessToken && r.Token != "":
		return "The token is unknown, revoked or expired, so it is passed over."
	case source == identity.AccessToken:
		return "There is no token or publisher."
	case !caller.Addr.IsValid():
		return "There is no address."
	case source == identity.CIDR && matched:
		return fmt.Sprintf("%s is in a range of %s.", caller.Addr, caller.ID)
	case source == identity.CIDR:
		return fmt.Sprintf("%s is in no customer's range.", caller.Addr)
	case source == identity.Session && matched:
		return fmt.Sprintf("The cookie, from this site, is %s.", caller.ID)
	case source == identity.Session:
		return "There is no session cookie."
	default:
		return fmt.Sprintf("The caller is known by address, as %s.", caller.ID)
	}
}
