package addresses

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/limiterd/limiterd/admin/imports/sheet"
)

// A layout says which columns of a table hold what. -1 is no column.
type layout struct {
	addresses          []int
	start, end, length int // start and end are among addresses
	name, note         int
	roles              []role

	// Where no heading names the addresses, a row may have them in any column.
	loose bool
	// The first lines of a loose table that have two addresses and more than two.
	pairLine, listLine int
}

// newLayout reads the header, which may be empty, in the light of the first row of data.
func newLayout(header, first sheet.Row) *layout {
	l := &layout{start: -1, end: -1, length: -1, name: -1, note: -1}
	roles := make([]role, max(len(header.Cells), len(first.Cells)))
	for column := range roles {
		roles[column], _ = headingRole(header.Cell(column))
		cell := first.Cell(column)
		if roles[column].holdsAddresses() && isPrefixLength(cell) { // "Network,Prefix" above "192.0.2.0,24"
			roles[column] = prefixLength
		}
		if roles[column].holdsAddresses() && (cell == "" || addressLike.MatchString(cell) || holdsAddresses(cell)) {
			l.addresses = append(l.addresses, column)
		}
	}
	l.loose = !slices.ContainsFunc(l.addresses, func(column int) bool { return first.Cell(column) != "" })
	if l.loose && len(l.addresses) == 0 {
		for column, cell := range first.Cells {
			if holdsAddresses(cell) {
				l.addresses, roles[column] = append(l.addresses, column), addresses
			}
		}
	}
	l.roles = roles
	l.findRange()
	l.length, l.note = slices.Index(roles, prefixLength), slices.Index(roles, note)
	for _, r := range []role{customer, name} {
		if l.name < 0 {
			l.name = slices.Index(roles, r)
		}
	}
	for column, r := range roles {
		if l.name < 0 && r == unknown && isName(first.Cell(column)) {
			l.name = column
		}
	}
	return l
}

func (l *layout) findRange() {
	for _, column := range l.addresses {
		if l.roles[column] == rangeStart {
			l.start = column
		}
		if l.roles[column] == rangeEnd {
			l.end = column
		}
	}
	if l.end >= 0 && l.start < 0 && len(l.addresses) == 2 { // "IP,End IP"
		l.start = l.addresses[0] + l.addresses[1] - l.end
	}
}

// spans returns the row's cells of addresses. Two cells that make one range or one prefix are joined.
func (l *layout) spans(row sheet.Row) ([]string, error) {
	var spans []string
	for column, cell := range row.Cells {
		if cell == "" || column == l.end && row.Cell(l.start) != "" || column == l.length {
			continue
		}
		if !slices.Contains(l.addresses, column) {
			if !addressLike.MatchString(cell) || !l.loose && !l.isUnexplained(column, cell) {
				continue
			}
			if !l.loose {
				return nil, sheet.Errorf(row.Line, "%s is in a column that the header does not give to addresses; head it cidr to import it, or note", sheet.Quote(cell))
			}
		}
		length, next := row.Cell(l.length), row.Cell(column+1)
		switch {
		case column == l.start && row.Cell(l.end) != "":
			cell += "-" + row.Cell(l.end)
		case column == l.end:
			return nil, sheet.Errorf(row.Line, "the range that ends at %s has no start", sheet.Quote(cell))
		case !isAddress(cell):
		case length != "" && column != l.start:
			cell += "/" + strings.TrimPrefix(length, "/")
		case l.loose && strings.HasPrefix(next, "/"):
			cell += next
		case l.loose && isNetworkOfLength(cell, next):
			return nil, sheet.Errorf(row.Line, "%s could be the prefix length of %s; write %s/%s, or add a header that names the columns", next, cell, cell, next)
		}
		spans = append(spans, cell)
	}
	if l.loose {
		return l.pair(spans, row.Line)
	}
	return spans, nil
}

func (l *layout) isUnexplained(column int, cell string) bool {
	return (column >= len(l.roles) || l.roles[column] == unknown) && holdsAddresses(cell)
}

// nameIn allows for a row of a loose table that has a start and an end where the first row had one prefix.
func (l *layout) nameIn(row sheet.Row) string {
	column := l.name
	for l.loose && addressLike.MatchString(row.Cell(column)) {
		column++
	}
	return row.Cell(column)
}

// pair joins a row's only two addresses: they are a range, or a network and its mask.
func (l *layout) pair(spans []string, line int) ([]string, error) {
	if len(spans) > 2 && l.listLine == 0 {
		l.listLine = line
	}
	if len(spans) >= 2 && isAddress(spans[0]) && isAddress(spans[1]) {
		if _, isMask := netmaskBits(spans[1]); isMask {
			return append([]string{spans[0] + "/" + spans[1]}, spans[2:]...), nil
		}
		if len(spans) == 2 && strings.Contains(spans[0], ":") == strings.Contains(spans[1], ":") {
			spans = []string{spans[0] + "-" + spans[1]}
			if l.pairLine == 0 {
				l.pairLine = line
			}
		}
	}
	if l.pairLine > 0 && l.listLine > 0 {
		return nil, sheet.Errorf(l.pairLine, "these two addresses could be a range, but line %d is a list; put a dash between them, or each on its own line", l.listLine)
	}
	return spans, nil
}

func holdsAddresses(cell string) bool {
	_, err := parseCell(cell)
	return err == nil
}

// isName tells a customer's name from a row number, a date, a link and a failed address.
func isName(cell string) bool {
	return strings.ContainsFunc(cell, unicode.IsLetter) && !strings.Contains(cell, "://") && !addressLike.MatchString(cell)
}

func isPrefixLength(cell string) bool {
	bits, err := strconv.ParseUint(strings.TrimPrefix(cell, "/"), 10, 8)
	_, isMask := netmaskBits(cell)
	return isMask || err == nil && bits <= 128
}

func isNetworkOfLength(address, length string) bool {
	if length == "" || len(length) > len("128") {
		return false
	}
	prefix, err := netip.ParsePrefix(address + "/" + length)
	return err == nil && prefix == prefix.Masked() && !prefix.IsSingleIP()
}
