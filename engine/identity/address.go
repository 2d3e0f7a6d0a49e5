package identity

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// nat64 starts the addresses of 64:ff9b::/96.
const nat64 = "\x00\x64\xff\x9b\x00\x00\x00\x00\x00\x00\x00\x00"

// ParseAddr reads an address as servers and proxies write it. It drops a port, brackets and a zone, and turns
// IPv4-mapped and NAT64 addresses into IPv4.
func ParseAddr(text string) (netip.Addr, bool) {
	if n, plain := parseIPv4(text); plain {
		return netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}), true
	}
	host, port, hasPort := strings.TrimSpace(text), "", false
	if inner, bracketed := strings.CutPrefix(host, "["); bracketed {
		var closed bool
		host, port, closed = strings.Cut(inner, "]")
		if port, hasPort = strings.CutPrefix(port, ":"); !closed || !hasPort && port != "" {
			return netip.Addr{}, false
		}
	} else if colon := strings.IndexByte(host, ':'); colon >= 0 && colon == strings.LastIndexByte(host, ':') {
		host, port, hasPort = host[:colon], host[colon+1:], true
	}
	if hasPort {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return netip.Addr{}, false
		}
	}
	if zone := strings.IndexByte(host, '%'); zone >= 0 && strings.Contains(host[:zone], ":") {
		host = host[:zone]
	}
	addr, err := netip.ParseAddr(host)
	return Canonical(addr), err == nil
}

// Canonical drops a zone, and turns IPv4-mapped and NAT64 addresses into IPv4.
func Canonical(addr netip.Addr) netip.Addr {
	if !addr.Is6() {
		return addr
	}
	if bytes := addr.As16(); string(bytes[:12]) == nat64 {
		return netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return addr.Unmap().WithZone("")
}

// ParsePrefix reads a CIDR, or a bare address as a /32 or /128. It masks host bits, and turns prefixes of
// IPv4-mapped and NAT64 addresses into IPv4, as ParseAddr does to the addresses in them.
func ParsePrefix(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	prefix, err := netip.ParsePrefix(text)
	if !strings.Contains(text, "/") {
		var addr netip.Addr
		addr, err = netip.ParseAddr(text)
		prefix = netip.PrefixFrom(addr, addr.BitLen())
	}
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("%q is not an address or a CIDR, such as 203.0.113.0/24", text)
	}
	if addr := Canonical(prefix.Addr()); addr.Is4() && prefix.Addr().Is6() && prefix.Bits() >= 96 {
		prefix = netip.PrefixFrom(addr, prefix.Bits()-96)
	}
	return prefix.Masked(), nil
}
