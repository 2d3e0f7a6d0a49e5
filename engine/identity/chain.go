package identity

import (
	"net/netip"
	"time"
)

// Source is the step of the chain that identified a caller. Its values are part of the stored format.
type Source uint8

// The sources, in the order in which they are asked.
const (
	AccessToken Source = iota
	CIDR
	Session
	IP
	// Sources counts them.
	Sources = iota
	// Descriptor is no step of the chain: it marks a denial by the limits in Envoy's own files.
	Descriptor Source = Sources
)

func (s Source) String() string {
	switch s {
	case AccessToken:
		return "ACCESS_TOKEN"
	case CIDR:
		return "CIDR"
	case Session:
		return "SESSION"
	case Descriptor:
		return "DESCRIPTOR"
	default:
		return "IP"
	}
}

// Evidence is what a request says of its caller. An empty field is absent.
type Evidence struct {
	Peer         netip.Addr // the address that connected, as ParseAddr or Canonical gives it
	ForwardedFor string     // the forwarding header's lines, joined with commas
	// The app vouches for these three. A customer or tier that the Directory does not have is ignored.
	Customer, Publisher, Tier string
	// Token is tried first, then MoreTokens in order. The first that verifies counts.
	Token      string
	MoreTokens []string
	Session    string // the session cookie's value
}

// Directory is the part of the policy that identifies callers.
type Directory interface {
	Proxies
	// CustomerAt finds the binding with the longest prefix that holds the address.
	CustomerAt(netip.Addr) (customer, binding string, ok bool)
	// TokenOwner finds who holds a token that has not expired.
	TokenOwner(hash [32]byte, now time.Time) (Holder, bool)
	HasCustomer(id string) bool
	HasTier(id string) bool
	// IPv6Prefix is how much of an IPv6 address makes one caller.
	IPv6Prefix() int
}

// OriginKind is the sort of policy object that identified a caller. Its values are part of the stored format.
type OriginKind uint8

// The kinds of origin.
const (
	OriginOther OriginKind = iota
	OriginBinding
	OriginToken
)

// Origin is the binding or the registered token that identified a caller. Its ID shares no memory with the request.
type Origin struct {
	Kind OriginKind
	ID   string
}

// Caller is who is calling.
type Caller struct {
	ID     ID // of kind None if the request has neither an address nor a good credential
	Source Source
	Addr   netip.Addr // the client's whole address, if known
	Tier   string     // the tier that a publisher was put on, which the Directory has
	Origin Origin
}

// Chain identifies callers. Verifier may be nil.
type Chain struct {
	Directory Directory
	Verifier  Verifier
}

// Identify finds the client's address, then asks each source in turn. Caller.ID and Caller.Tier may share memory with e.
func (c *Chain) Identify(now time.Time, e *Evidence, caller *Caller) {
	caller.Addr, caller.Tier, caller.Origin = e.Peer, "", Origin{}
	if e.ForwardedFor != "" && e.Peer.IsValid() {
		caller.Addr = ClientAddr(e.Peer, e.ForwardedFor, c.Directory)
	}
	switch {
	case c.byCredential(now, e, caller):
		caller.Source = AccessToken
		c.chooseTier(e, caller)
	case !caller.Addr.IsValid():
		caller.ID, caller.Source = ID{}, IP
	case c.byBinding(caller):
		caller.Source = CIDR
	case bySession(e, caller):
		caller.Source = Session
	default:
		caller.ID, caller.Source = Address(caller.Addr, c.Directory.IPv6Prefix()), IP
	}
}

func (c *Chain) byBinding(caller *Caller) bool {
	customer, binding, bound := c.Directory.CustomerAt(caller.Addr)
	if bound {
		caller.ID, caller.Origin = Customer(customer), Origin{Kind: OriginBinding, ID: binding}
	}
	return bound
}
