package identity

import (
	"net/netip"
	"strings"
)

// cloudFrontHeader always ends in a port, and puts no brackets round an IPv6 address before it.
const cloudFrontHeader = "CloudFront-Viewer-Address"

// Proxies is the part of the policy that says whose forwarding header is believed.
type Proxies interface {
	Trusts(netip.Addr) bool
	// ClientIPHeader is the name of the forwarding header.
	ClientIPHeader() string
}

// ClientAddr follows a forwarding header from the right, for as long as the address before is trusted.
// At junk, or at the end, the last address read is the client.
func ClientAddr(peer netip.Addr, forwardedFor string, proxies Proxies) netip.Addr {
	client := peer
	for forwardedFor != "" && proxies.Trusts(client) {
		var entry string
		forwardedFor, entry = CutLastHop(forwardedFor)
		addr, ok := hopAddr(entry, proxies)
		if !ok {
			break
		}
		client = addr
	}
	return client
}

// CutLastHop splits a forwarding header before its last entry, which is empty only if there is none.
func CutLastHop(list string) (rest, last string) {
	return cutLast(strings.TrimRight(list, ", \t"), ',')
}

// cutLast splits at the last separator that is not in a quoted string. It reads from the right, so that a quote which
// a client leaves open cannot swallow what a proxy adds after it.
func cutLast(list string, separator byte) (rest, last string) {
	quoted := false
	for i := len(list) - 1; i >= 0; i-- {
		switch c := list[i]; {
		case c == separator && !quoted:
			return list[:i], strings.TrimSpace(list[i+1:])
		case c == '"' && (!quoted || i == 0 || list[i-1] != '\\'):
			quoted = !quoted
		}
	}
	return "", strings.TrimSpace(list)
}

// hopAddr reads one entry of a forwarding header.
func hopAddr(entry string, proxies Proxies) (netip.Addr, bool) {
	if strings.IndexByte(entry, '=') >= 0 {
		return ParseAddr(forwardedNode(entry))
	}
	if port := strings.LastIndexByte(entry, ':'); port > 0 && strings.EqualFold(proxies.ClientIPHeader(), cloudFrontHeader) {
		entry = entry[:port]
	}
	return ParseAddr(entry)
}

// forwardedNode takes the address out of an element of the Forwarded header (RFC 7239).
func forwardedNode(element string) string {
	for element != "" {
		var pair string
		element, pair = cutLast(element, ';')
		if name, node, _ := strings.Cut(pair, "="); strings.EqualFold(name, "for") {
			node, _, _ = strings.Cut(strings.ReplaceAll(strings.Trim(node, `"`), `\`, ""), ":_") // a port may be obfuscated
			return node
		}
	}
	return ""
}
