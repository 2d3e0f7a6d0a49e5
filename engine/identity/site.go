package identity

import (
	"encoding/binary"
	"net/netip"
)

const siteBits = 48

// SiteOf is the IPv4 address, or the IPv6 /48: what one party can be assumed to control, however many
// cookies or subnets it invents.
func SiteOf(addr netip.Addr) ID { return Address(addr, siteBits) }

// Digest reduces an ID to 128 bits that, with its Kind and Bits, tell it from every other. A site shares
// its group with its sessions and subnets. It is the same on every node, and is part of the stored format.
func (id *ID) Digest() (hi, lo uint64, group uint16) {
	const spread = 0x9e3779b97f4a7c15
	switch id.Kind {
	case KindIPv4:
		return 0, id.Lo, uint16(id.Lo * spread >> 48)
	case KindIPv6:
		return id.Hi, id.Lo, uint16((id.Hi >> (64 - siteBits)) * spread >> 48)
	case KindSession, KindDescriptor:
		return 0, id.Lo, uint16(id.Lo >> 48)
	default:
		// A cryptographic hash, since publishers may choose their own names.
		sum := hashText(id.Name)
		return binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:]), binary.BigEndian.Uint16(sum[16:])
	}
}
