package addresses

import (
	"github.com/limiterd/limiterd/admin/imports/sheet"
)

// A role is what a column holds. Where a heading's words differ, as in "Customer IP" or "IP description",
// the later role wins.
type role int

const (
	unknown role = iota
	filler       // a word that says nothing by itself
	name         // of the customer, unless another column is more clearly that
	customer
	addresses
	rangeStart
	rangeEnd
	prefixLength
	note
	unrelated // "start date", "email address"
)

func wordRole(word string) role {
	switch word {
	case "v4", "v6", "pv4", "pv6", "i", "id", "public", "egress", "source", "outbound", "list", "notation":
		return filler
	case "name", "names", "nom", "nombre":
		return name
	case "customer", "customers", "company", "client", "organization", "organisation", "org", "owner", "tenant", "account",
		"kunde", "firma", "cliente", "empresa", "société", "klant":
		return customer
	case "cidr", "cidrs", "ip", "ips", "ps", "ipv4", "ipv6", "address", "addresses", "addr", "prefix", "prefixes", "range", "ranges",
		"network", "networks", "net", "subnet", "subnets", "block", "blocks", "netblock", "netblocks", "adresse", "netz", "bereich":
		return addresses
	case "start", "from", "first", "begin", "low", "min", "von":
		return rangeStart
	case "end", "to", "last", "stop", "high", "max", "bis":
		return rangeEnd
	case "mask", "netmask", "length", "len", "prefixlen", "bits":
		return prefixLength
	case "note", "notes", "comment", "comments", "description", "label", "remark", "remarks":
		return note
	case "date", "time", "seen", "email", "mail", "contact", "version", "family", "type", "count", "size", "gateway", "dns", "url":
		return unrelated
	}
	return unknown
}

// headingRole also says whether it knew every word.
func headingRole(heading string) (r role, whole bool) {
	if hostName.MatchString(heading) || addressLike.MatchString(heading) {
		return unknown, false
	}
	whole, named := true, false
	for _, word := range sheet.Words(heading) {
		found := wordRole(word)
		r, whole, named = max(r, found), whole && found != unknown, named || found == name
	}
	switch {
	case r == filler:
		return unrelated, whole
	case r == addresses && named: // "Network name"
		return note, whole
	}
	return r, whole && r != unknown
}

func (r role) holdsAddresses() bool {
	return r == addresses || r == rangeStart || r == rangeEnd
}

// headerScore says how much a row looks like the header of a table whose first row is first.
func headerScore(row, first sheet.Row) (score int) {
	if len(row.Cells) == 1 && len(first.Cells) > 1 {
		return 0
	}
	for column, heading := range row.Cells {
		r, whole := headingRole(heading)
		switch {
		case holdsAddresses(first.Cell(column)) && (r == customer || r == name || r == unrelated) && len(row.Cells) == 2 && column == 0:
			return 0 // a detail of the export, such as "Customer,Acme"
		case whole:
			score += 2
		case r.holdsAddresses() && holdsAddresses(first.Cell(column)) && len(row.Cells) > 1:
			score++
		}
	}
	return score
}
