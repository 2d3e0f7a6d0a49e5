package addresses

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"go4.org/netipx"
	"golang.org/x/text/unicode/norm"

	"github.com/limiterd/limiterd/engine/identity"
)

// The errors of this file continue a sentence that starts with the value.
var (
	errNotAddresses = errors.New("is not an address, a CIDR or a range")

	hostName    = regexp.MustCompile(`(?i)^(\w+://)?([\w*-]+\.)+[a-z]{2,}\.?([:/]\S*)?$`)
	addressLike = regexp.MustCompile(`(?i)^\[?(\d{1,3}\.\*|\d{1,3}\.[\d*]{1,3}(/|\.\*|\.\d{1,3}\b)|[\da-f:]*::|([\da-f]{1,4}:){3})`)
	leadingZero = regexp.MustCompile(`(^|\.)0\d+(\.|/|$)`)
	dash        = regexp.MustCompile(`(?i)\s*[-‐‑‒–—−~]\s*|\s+to\s+`)
	slash       = regexp.MustCompile(`\s*/\s*`)
	// A netmask after a blank, as routers print it.
	spacedMask = regexp.MustCompile(`\s+(255\.)`)
)

// parseCell reads one span of addresses, or several with blanks, commas or semicolons between them.
func parseCell(cell string) ([]netip.Prefix, error) {
	if prefixes, err := parseSpan(cell); err == nil {
		return prefixes, nil
	}
	cell = norm.NFKC.String(cell)
	if !addressLike.MatchString(cell) {
		if hostName.MatchString(cell) {
			return nil, errors.New("is a host name; list its addresses instead")
		}
		return nil, errNotAddresses
	}
	cell = spacedMask.ReplaceAllString(slash.ReplaceAllString(dash.ReplaceAllString(cell, "-"), "/"), "/$1")
	spans := strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(" \t\n,;", r) })
	if len(spans) == 2 && isAddress(spans[0]) && isAddress(spans[1]) && !strings.ContainsAny(cell, "\n,;") {
		return nil, errors.New("could be a range or two addresses; put a dash between them, or each on its own line")
	}
	var all []netip.Prefix
	for _, span := range spans {
		prefixes, err := parseSpan(span)
		if err != nil {
			return nil, err
		}
		if all = append(all, prefixes...); len(all) > maxEntries {
			return nil, fmt.Errorf("makes more than %d prefixes", maxEntries)
		}
	}
	return all, nil
}

func parseSpan(span string) ([]netip.Prefix, error) {
	if first, last, isRange := strings.Cut(span, "-"); isRange {
		if dot := strings.LastIndexByte(first, '.'); dot >= 0 && !strings.ContainsAny(last, ".:") { // 192.0.2.10-50
			last = first[:dot+1] + last
		}
		return parseRange(strings.TrimSpace(first), strings.TrimSpace(last))
	}
	if network := strings.TrimRight(span, ".*"); strings.HasSuffix(span, ".*") {
		octets := strings.Count(network, ".") + 1
		if octets > 3 || strings.Count(span, ".") > 3 {
			return nil, errNotAddresses
		}
		span = fmt.Sprintf("%s%s/%d", network, strings.Repeat(".0", 4-octets), 8*octets)
	}
	address, length, hasLength := strings.Cut(span, "/")
	if bits, ok := netmaskBits(length); ok && !strings.Contains(address, ":") {
		span = fmt.Sprintf("%s/%d", address, bits)
	}
	prefix, err := identity.ParsePrefix(span)
	switch {
	case err == nil:
		return []netip.Prefix{prefix}, nil
	case hasLength && isAddress(address):
		return nil, errors.New("has a bad prefix length; it must be a number up to 32, or for IPv6 up to 128")
	case leadingZero.MatchString(span):
		return nil, errors.New("has leading zeros, which some programs read as octal; remove them")
	}
	return nil, errNotAddresses
}

// parseRange returns the fewest prefixes that cover first to last, both included.
func parseRange(first, last string) ([]netip.Prefix, error) {
	from, fromOK := parseAddress(first)
	to, toOK := parseAddress(last)
	switch {
	case !fromOK || !toOK:
		return nil, errors.New("is not a range from one address to another")
	case from.Is4() != to.Is4():
		return nil, errors.New("mixes IPv4 and IPv6")
	case to.Less(from):
		return nil, errors.New("ends before it starts")
	}
	return netipx.IPRangeFrom(from, to).Prefixes(), nil
}

func holdsAddresses(cell string) bool {
	_, err := parseCell(cell)
	return err == nil
}

func sameSpan(a, b string) bool {
	first, _ := parseCell(a)
	second, err := parseCell(b)
	return err == nil && slices.Equal(first, second)
}

func parseAddress(text string) (netip.Addr, bool) {
	if strings.Contains(text, "/") {
		return netip.Addr{}, false
	}
	prefix, err := identity.ParsePrefix(text)
	return prefix.Addr(), err == nil
}

func isAddress(text string) bool {
	_, ok := parseAddress(text)
	return ok
}

// netmaskBits reads masks from 255.0.0.0 on: no host has such an address, so they cannot be mistaken for one.
func netmaskBits(text string) (int, bool) {
	if !strings.HasPrefix(text, "255.") {
		return 0, false
	}
	ones, bits := net.IPMask(net.ParseIP(text).To4()).Size()
	return ones, bits != 0
}
