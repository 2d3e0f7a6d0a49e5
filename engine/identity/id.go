// Package identity works out who is calling: the client's address, then the first source that knows it.
package identity

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// MaxPublisherBytes is the longest publisher id.
const MaxPublisherBytes = 256

// Kind is the sort of caller that an ID names. Its values are part of the stored format.
type Kind uint8

// The kinds of caller.
const (
	None Kind = iota
	KindIPv4
	KindIPv6
	KindSession
	KindPublisher
	KindCustomer
	// KindDescriptor is a descriptor of Envoy's rate-limit service that names no address.
	KindDescriptor
)

// ID names one caller. IDs are comparable, and the zero ID is nobody.
type ID struct {
	Kind Kind
	Bits uint8 // an IPv6 prefix's length
	// Hi and Lo are an IPv6 prefix. Lo alone is an IPv4 address, or the hash of a session or a descriptor.
	Hi, Lo uint64
	Name   string // a publisher's or customer's id
}

// Publisher is the ID of a publisher.
func Publisher(name string) ID { return ID{Kind: KindPublisher, Name: name} }

// Customer is the ID of a customer.
func Customer(id string) ID { return ID{Kind: KindCustomer, Name: id} }

// Address is the ID of an IPv4 address, or of the first ipv6Bits of an IPv6 one.
func Address(addr netip.Addr, ipv6Bits int) ID {
	if addr.Is4() {
		bytes := addr.As4()
		return ID{Kind: KindIPv4, Lo: uint64(binary.BigEndian.Uint32(bytes[:]))}
	}
	bytes := addr.As16()
	hi, lo := binary.BigEndian.Uint64(bytes[:8]), binary.BigEndian.Uint64(bytes[8:])
	const all = ^uint64(0)
	return ID{Kind: KindIPv6, Bits: uint8(ipv6Bits), Hi: hi &^ (all >> ipv6Bits), Lo: lo &^ (all >> max(ipv6Bits-64, 0))}
}

// Parse reads what String writes. An IPv6 address with no length is a /128.
func Parse(text string) (ID, error) {
	kind, name, _ := strings.Cut(text, ":")
	switch kind {
	case "ip":
		if prefix, err := ParsePrefix(name); err == nil && (prefix.IsSingleIP() || prefix.Addr().Is6() && prefix.Bits() >= siteBits) {
			return Address(prefix.Addr(), prefix.Bits()), nil
		}
		return ID{}, fmt.Errorf("%q is not one IPv4 address, or an IPv6 prefix of /%d or longer", name, siteBits)
	case "session", "descriptor":
		hash, err := strconv.ParseUint(name, 16, 64)
		if err != nil || len(name) != 16 {
			return ID{}, fmt.Errorf("%q is not a %s's hash of 16 hex digits", name, kind)
		}
		if kind == "descriptor" {
			return ID{Kind: KindDescriptor, Lo: hash}, nil
		}
		return ID{Kind: KindSession, Lo: hash}, nil
	case "publisher", "customer":
		if name == "" || len(name) > MaxPublisherBytes {
			return ID{}, fmt.Errorf("a %s's id has 1 to %d bytes", kind, MaxPublisherBytes)
		}
		if kind == "customer" {
			return Customer(name), nil
		}
		return Publisher(name), nil
	}
	return ID{}, fmt.Errorf("%q is not an identity: it starts with ip:, session:, publisher: or customer:, as in ip:203.0.113.7", text)
}

// Anonymous says whether the ID is an address, a session or a descriptor.
func (id ID) Anonymous() bool {
	return id.Kind >= KindIPv4 && id.Kind <= KindSession || id.Kind == KindDescriptor
}

// Clone gives an ID that shares no memory with the request that it came from.
func (id ID) Clone() ID {
	id.Name = strings.Clone(id.Name)
	return id
}

// Prefix is the addresses of an IPv4 or IPv6 ID. For any other it is not valid.
func (id ID) Prefix() netip.Prefix {
	var bytes [16]byte
	binary.BigEndian.PutUint64(bytes[:8], id.Hi)
	binary.BigEndian.PutUint64(bytes[8:], id.Lo)
	switch id.Kind {
	case KindIPv4:
		return netip.PrefixFrom(netip.AddrFrom4([4]byte(bytes[12:])), 32)
	case KindIPv6:
		return netip.PrefixFrom(netip.AddrFrom16(bytes), int(id.Bits))
	default:
		return netip.Prefix{}
	}
}

// Append writes the ID as callers see it, such as ip:203.0.113.7.
func (id ID) Append(dst []byte) []byte {
	switch id.Kind {
	case KindIPv4:
		return appendIPv4(append(dst, "ip:"...), uint32(id.Lo))
	case KindIPv6:
		return id.Prefix().AppendTo(append(dst, "ip:"...))
	case KindSession:
		return appendHash(append(dst, "session:"...), id.Lo)
	case KindDescriptor:
		return appendHash(append(dst, "descriptor:"...), id.Lo)
	case KindPublisher:
		return append(append(dst, "publisher:"...), id.Name...)
	case KindCustomer:
		return append(append(dst, "customer:"...), id.Name...)
	default:
		return dst
	}
}

func appendHash(dst []byte, hash uint64) []byte {
	var bytes [8]byte
	binary.BigEndian.PutUint64(bytes[:], hash)
	return hex.AppendEncode(dst, bytes[:])
}

func (id ID) String() string { return string(id.Append(make([]byte, 0, 64))) }
