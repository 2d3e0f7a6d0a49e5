package identity

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"
)

// registry has the token "key" of a publisher on the free tier, and binds 192.0.2.1 to acme.
type registry struct{ trusting }

func (registry) TokenOwner(hash [32]byte, _ time.Time) (Holder, bool) {
	return Holder{ID: Publisher("ann"), Tier: "free", TokenID: "t1"}, hash == HashToken("key")
}

func (registry) CustomerAt(addr netip.Addr) (customer, binding string, ok bool) {
	return "acme", "b1", addr == netip.MustParseAddr("192.0.2.1")
}

// slashVerifier believes tokens of the form publisher/customer/tier.
type slashVerifier struct{ unknown []string }

func (*slashVerifier) Verify(token string, _ time.Time) (Claims, bool) {
	parts := strings.Split(token, "/")
	if len(parts) != 3 {
		return Claims{}, false
	}
	return Claims{Publisher: parts[0], Customer: parts[1], Tier: parts[2]}, true
}

func (v *slashVerifier) ReportUnknown(kind, id string) { v.unknown = append(v.unknown, kind, id) }

func TestCredentialsGiveTheCallerItsTierAndOrigin(t *testing.T) {
	var caller Caller // reused, so that what one request leaves behind would show in the next
	for _, c := range []struct {
		evidence Evidence
		want     string
	}{
		{Evidence{Token: "junk", MoreTokens: []string{"more junk", "key", "bob//"}}, `publisher:ann "free" {2 t1} []`},
		{Evidence{Token: "key", Tier: "pro"}, `publisher:ann "pro" {2 t1} []`},
		{Evidence{Token: "key", Tier: "gold"}, `publisher:ann "free" {2 t1} []`},
		{Evidence{Customer: "acme", Publisher: "bob", Tier: "pro"}, `customer:acme "" {0 } []`},
		{Evidence{Customer: "nobody", Publisher: "bob", Tier: "pro"}, `publisher:bob "pro" {0 } []`},
		{Evidence{Token: "bob/acme/pro"}, `customer:acme "" {0 } []`},
		{Evidence{Token: "bob/nobody/pro"}, `publisher:bob "pro" {0 } [customer nobody]`},
		{Evidence{Token: "bob//gold"}, `publisher:bob "" {0 } [tier gold]`},
		{Evidence{Token: "/nobody/", MoreTokens: []string{"key"}}, `publisher:ann "free" {2 t1} [customer nobody]`},
		{Evidence{Peer: netip.MustParseAddr("192.0.2.1"), Token: "junk", Tier: "pro"}, `customer:acme "" {1 b1} []`},
		{Evidence{Peer: netip.MustParseAddr("192.0.2.2"), Tier: "pro"}, `ip:192.0.2.2 "" {0 } []`},
	} {
		verifier := &slashVerifier{}
		chain := Chain{Directory: registry{}, Verifier: verifier}
		chain.Identify(time.Time{}, &c.evidence, &caller)
		if got := fmt.Sprintf("%s %q %v %v", caller.ID, caller.Tier, caller.Origin, verifier.unknown); got != c.want {
			t.Errorf("%+v gives %s, want %s", c.evidence, got, c.want)
		}
	}
}
