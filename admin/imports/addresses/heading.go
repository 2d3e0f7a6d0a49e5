package addresses

import (
	"regexp"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/admin/imports/sheet"
)

// What a column can hold. These are also the words of Options.Columns.
const (
	cidrColumn     = "cidr"
	startColumn    = "start"
	endColumn      = "end"
	maskColumn     = "mask"
	customerColumn = "customer"
	noteColumn     = "note"
	contactColumn  = "contact"
	tierColumn     = "tier"
)

// A heading that could name the customer, but gives way to one that says so plainly.
const nameHeading = "name"

const customerWord = `(customer|company|client|organi[sz]ation|org|tenant|account|kunde|firma|cliente|empresa)s?`

// headings are tried in order on a heading's words, so that "Gateway IP" and "IP description" hold no addresses to import.
var headings = []struct {
	words *regexp.Regexp
	holds string
}{
	{regexp.MustCompile(`^` + customerWord + `( name| id)?$`), customerColumn},
	{regexp.MustCompile(`^name$`), nameHeading},
	{regexp.MustCompile(`^contact( email| e mail| name)?$`), contactColumn},
	{regexp.MustCompile(`^(tier|plan)$`), tierColumn},
	{regexp.MustCompile(`\b(notes?|comments?|description|label|remarks?|(network|subnet|range) name)\b`), noteColumn},
	{regexp.MustCompile(`\b(gateway|router|dns|broadcast|date|time|seen|e?mail|url|type|version|family|status|owner|site|location|region|country|city|office)$|^(gateway|router|dns|broadcast|e?mail)\b`), sheet.Unread},
	{regexp.MustCompile(`\b(mask|netmask|length|len|prefixlen|bits)\b`), maskColumn},
	{regexp.MustCompile(`\b(start|from|first|begin|von)\b`), startColumn},
	{regexp.MustCompile(`\b(end|to|last|bis)\b`), endColumn},
	{regexp.MustCompile(`\b(cidr|ip|ipv4|ipv6|address|addresse|addr|prefix|prefixe|range|network|subnet|netblock|block|adresse)s?\b`), cidrColumn},
}

// headingSays returns what a heading says that its column holds, or "" if it does not say.
func headingSays(heading string) string {
	if hostName.MatchString(heading) || addressLike.MatchString(heading) || strings.Count(heading, "-") > 1 { // a value, though a bad one
		return ""
	}
	words := strings.Join(sheet.Words(heading), " ")
	for _, h := range headings {
		if h.words.MatchString(words) {
			return h.holds
		}
	}
	return ""
}

func isForAddresses(role string) bool {
	return slices.Contains([]string{cidrColumn, startColumn, endColumn, maskColumn}, role)
}

// headerScore counts the headings of a row that fit the first row of data. A title such as "Customer,Acme" has none.
func headerScore(row, first sheet.Row) (score int) {
	if len(row.Cells) == 1 && len(first.Cells) > 1 {
		return 0
	}
	for column, heading := range row.Cells {
		says, cell := headingSays(heading), first.Cell(column)
		if says != "" && (cell == "" || isForAddresses(says) == (holdsAddresses(cell) || isLength(cell))) {
			score++
		}
	}
	return score
}
