package engine

import (
	"net/netip"
	"slices"

	"github.com/limiterd/limiterd/engine/identity"
)

// blockedCallers are the identities that a blocking rule names.
type blockedCallers struct {
	ids      map[identity.ID]struct{}
	ipv6Bits []int // the lengths of the IPv6 prefixes among them, shortest first
}

func newBlockedCallers(identities []string) blockedCallers {
	b := blockedCallers{ids: make(map[identity.ID]struct{}, len(identities))}
	for _, text := range identities {
		id, _ := identity.Parse(text) // the policy has checked it
		b.ids[id] = struct{}{}
		if bits := int(id.Bits); id.Kind == identity.KindIPv6 && !slices.Contains(b.ipv6Bits, bits) {
			b.ipv6Bits = append(b.ipv6Bits, bits)
		}
	}
	slices.Sort(b.ipv6Bits)
	return b
}

func (b *blockedCallers) has(id identity.ID) bool {
	_, found := b.ids[id]
	return found
}

// around finds the narrowest named address or prefix that holds an address.
func (b *blockedCallers) around(addr netip.Addr) (id identity.ID, found bool) {
	if addr.Is4() {
		id = identity.Address(addr, 0)
		return id, b.has(id)
	}
	for _, bits := range slices.Backward(b.ipv6Bits) {
		if id = identity.Address(addr, bits); addr.IsValid() && b.has(id) {
			return id, true
		}
	}
	return identity.ID{}, false
}
