package policy

import (
	"cmp"
	"encoding/binary"
	"net/netip"
)

// ownedBinding is an entry in the list of bindings by customer, then by address.
type ownedBinding struct {
	binding *Binding
	// customer is the binding's. A start gives all of one customer's entries the same pointer, and so can order them
	// without reading the bindings, which lie all over memory.
	customer *string
	rank     prefixRank
}

func ownedEntry(b *Binding, prefix netip.Prefix) ownedBinding {
	return ownedBinding{b, &b.Customer, rankOf(prefix)}
}

func (a ownedBinding) less(b ownedBinding) bool {
	if a.customer != b.customer && *a.customer != *b.customer {
		return *a.customer < *b.customer
	}
	return a.rank.compare(b.rank) < 0
}

// prefixRank is a prefix in a form that is small and quick to order: by family, address and length.
type prefixRank struct {
	high, low    uint64
	family, bits uint8
}

func rankOf(prefix netip.Prefix) prefixRank {
	addr := prefix.Addr().As16()
	return prefixRank{binary.BigEndian.Uint64(addr[:8]), binary.BigEndian.Uint64(addr[8:]), uint8(prefix.Addr().BitLen()), uint8(prefix.Bits())}
}

func (a prefixRank) compare(b prefixRank) int {
	switch {
	case a.family != b.family:
		return cmp.Compare(a.family, b.family)
	case a.high != b.high:
		return cmp.Compare(a.high, b.high)
	case a.low != b.low:
		return cmp.Compare(a.low, b.low)
	}
	return cmp.Compare(a.bits, b.bits)
}

func (a prefixRank) prefix() netip.Prefix {
	var bytes [16]byte
	binary.BigEndian.PutUint64(bytes[:8], a.high)
	binary.BigEndian.PutUint64(bytes[8:], a.low)
	addr := netip.AddrFrom16(bytes)
	if a.family == 32 {
		addr = addr.Unmap()
	}
	return netip.PrefixFrom(addr, int(a.bits))
}
