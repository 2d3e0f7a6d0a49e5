package activity

import (
	"context"
	"math/bits"
	"net/netip"

	"github.com/limiterd/limiterd/engine/identity"
)

const (
	// rangeBits is the size of the ranges of IPv4 addresses that are ranked in turn. The sums of one take 6 MB.
	rangeBits = 25
	siteBits  = 48
)

type networkSum struct {
	requests, denied int64
	addresses        [4]uint64 // a bit for each address of a /24
}

func (p *partCursors) rankIPv4(ctx context.Context, top *ranking[Network]) error {
	sums := make([]networkSum, 1<<(rangeBits-8))
	for first := uint64(0); first < 1<<32 && ctx.Err() == nil; first += 1 << rangeBits {
		found := false
		for part := range p {
			prefetch(p[part])
			for i := range p[part] {
				for c := &p[part][i]; c.at(identity.KindIPv4) && c.Identity.Lo-first < 1<<rangeBits; c.advance() {
					offset := c.Identity.Lo - first
					sum := &sums[offset>>8]
					sum.requests += c.Requests
					sum.denied += c.Denied
					sum.addresses[offset>>6&3] |= 1 << (offset & 63)
					found = true
				}
			}
		}
		if found {
			offerIPv4(top, first, sums)
			clear(sums)
		}
	}
	return ctx.Err()
}

// prefetch reads a byte of each cursor's next two cache lines. The cursors are far apart in memory, and in this short
// loop their cache misses overlap.
//
//go:noinline
func prefetch(cursors []cursor) (sum byte) {
	for i := range cursors {
		if data := cursors[i].Unread(); len(data) > 64 {
			sum += data[0] + data[64]
		}
	}
	return sum
}

func offerIPv4(top *ranking[Network], first uint64, sums []networkSum) {
	var n Network
	for i := range sums {
		sum := &sums[i]
		if sum.requests == 0 || top.firstLeftOut != nil && sum.requests < top.firstLeftOut.Requests {
			continue
		}
		start := identity.ID{Kind: identity.KindIPv4, Lo: first + uint64(i)<<8}
		n = Network{Prefix: netip.PrefixFrom(start.Prefix().Addr(), 24), Requests: sum.requests, Denied: sum.denied}
		for _, word := range sum.addresses {
			n.Addresses += bits.OnesCount64(word)
		}
		top.offer(&n)
	}
}

// rankIPv6 ranks the counts of sites, which include their subnets and sessions. A site is in the same part every hour.
func (p *partCursors) rankIPv6(ctx context.Context, top *ranking[Network]) error {
	type siteSum struct{ requests, denied int64 }
	sums := map[uint64]siteSum{}
	var n Network
	for part := 0; part < len(p) && ctx.Err() == nil; part++ {
		for i := range p[part] {
			for c := &p[part][i]; c.at(identity.KindIPv6) && c.Identity.Bits == siteBits; c.advance() {
				sum := sums[c.Identity.Hi]
				sums[c.Identity.Hi] = siteSum{sum.requests + c.Requests, sum.denied + c.Denied}
			}
		}
		for hi, sum := range sums {
			site := identity.ID{Kind: identity.KindIPv6, Bits: siteBits, Hi: hi}
			n = Network{Prefix: site.Prefix(), Requests: sum.requests, Denied: sum.denied}
			top.offer(&n)
		}
		clear(sums)
	}
	return ctx.Err()
}

// countIPv6Callers sets the Addresses of those networks that are IPv6. A caller, too, is in the same part every hour.
func (p *partCursors) countIPv6Callers(networks []Network) {
	bySite := map[uint64]*Network{}
	for i := range networks {
		if addr := networks[i].Prefix.Addr(); addr.Is6() {
			bySite[identity.SiteOf(addr).Hi] = &networks[i]
		}
	}
	seen := map[[2]uint64]bool{}
	for part := 0; part < len(p) && len(bySite) > 0; part++ {
		for i := range p[part] {
			for c := &p[part][i]; c.at(identity.KindIPv6); c.advance() {
				caller := [2]uint64{c.Identity.Hi, c.Identity.Lo}
				if n := bySite[caller[0]&^(1<<(64-siteBits)-1)]; n != nil && !seen[caller] {
					seen[caller] = true
					n.Addresses++
				}
			}
		}
		clear(seen)
	}
	for _, n := range bySite { // its callers may all be sessions, or be the site itself
		n.Addresses = max(n.Addresses, 1)
	}
}
