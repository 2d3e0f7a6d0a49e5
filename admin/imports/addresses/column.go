package addresses

import (
	"math/bits"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"go4.org/netipx"
	"golang.org/x/text/unicode/norm"

	"github.com/limiterd/limiterd/admin/imports/sheet"
)

var (
	countryCode = regexp.MustCompile(`^[A-Z]{2}$`)
	nameLike    = regexp.MustCompile(`^\PL{0,4}\pL|\pL\pL`) // and not a number or a time
	// setApart matches the words of a heading, such as "Old IP" or "Excluded ranges", whose addresses may not be wanted.
	setApart = regexp.MustCompile(`\b(old|former|previous|exclu\w+|except\w*|blocked)\b|` + retired.String())
)

// A column counts the kinds of its cells, over the whole table.
type column struct {
	sheet.Column
	filled int

	addresses int // and what was meant as one
	bare      int // single addresses with no length
	masks     int // 255.255.255.0 or /24
	lengths   int // those, and 24
	sizes     int // numbers that would fit the row's address as its prefix length or its number of addresses
	names     int
	countries int // names such as NL

	// The bare addresses that follow another in their row; those of them that are below it; and those that
	// end a whole network which starts at it.
	pairs, descending, networks int
}

// count takes the first bare address of the row so far, and returns it as it is after this cell.
func (c *column) count(cell string, first netip.Addr) netip.Addr {
	if c.filled++; c.filled == 1 {
		c.Example = sheet.Shorten(cell)
	}
	if isLength(cell) {
		if c.lengths++; strings.ContainsAny(cell, "/.") {
			c.masks++
			return first
		}
	}
	switch n, err := strconv.ParseUint(cell, 10, 31); {
	case err == nil && fitsAsSize(first, int(n)):
		c.sizes++
	case addressLike.MatchString(norm.NFKC.String(cell)):
		c.addresses++
		if address, isBare := parseAddress(cell); isBare {
			return c.countBare(address, first)
		}
	case countryCode.MatchString(cell):
		c.names, c.countries = c.names+1, c.countries+1
	case nameLike.MatchString(cell) && !strings.Contains(cell, "://"):
		c.names++
	}
	return first
}

func (c *column) countBare(address, first netip.Addr) netip.Addr {
	if c.bare++; first.BitLen() != address.BitLen() {
		return address
	}
	c.pairs++
	// Two hosts are hardly ever the first and the last address of networks with 8 addresses or more.
	start, end := first.As16()[15], address.As16()[15]
	_, isPrefix := netipx.IPRangeFrom(first, address).Prefix()
	if address.Less(first) {
		c.descending++
	} else if start == 0 && end == 255 || isPrefix && end-start >= 7 {
		c.networks++
	}
	return first
}

// endsRanges reports whether the cells show that they end ranges: none is below its start, and most end a network.
func (c *column) endsRanges() bool { return c.descending == 0 && 2*c.networks > c.pairs }

// hasCountries recognises a geofeed (RFC 8805).
func (c *column) hasCountries() bool { return c.countries > 0 && c.countries == c.names }

// role is what the heading says, where the cells agree with it, and "" where neither tells.
func (c *column) role() string {
	switch says := headingSays(c.Heading); {
	case says != "" && !isForAddresses(says) && (says != sheet.Unread || c.masks == 0):
		return says
	case c.filled == 0 && says != endColumn:
		return sheet.Unread
	case says == maskColumn, c.lengths == c.filled && says != endColumn && (c.masks > 0 || says == cidrColumn):
		return maskColumn // also "Network,Prefix" above "192.0.2.0,24"
	case c.addresses > 0 && setApart.MatchString(strings.Join(sheet.Words(c.Heading), " ")):
		return ""
	case c.addresses > 0 || says == endColumn && c.masks == c.filled:
		return says
	case says != "" && c.sizes == 0: // a street address, or the start of a contract
		return sheet.Unread
	}
	return ""
}

func isLength(cell string) bool {
	if len(cell) > len("/128") {
		_, isMask := netmaskBits(cell)
		return isMask
	}
	length, err := strconv.ParseUint(strings.TrimPrefix(cell, "/"), 10, 8)
	return err == nil && length <= 128
}

// fitsAsSize reports whether a network with that prefix length, or that many addresses or hosts, starts at the address.
func fitsAsSize(address netip.Addr, n int) bool {
	startsNetwork := func(length int) bool {
		return length >= 8 && length < address.BitLen() && netip.PrefixFrom(address, length).Masked().Addr() == address
	}
	size := 1 << bits.Len(uint(max(n, 1)-1))
	return startsNetwork(n) || n > 2 && (n == size || n == size-2) && startsNetwork(address.BitLen()-bits.TrailingZeros(uint(size)))
}
