// Package addresses reads address ranges in the forms that customers and providers send them:
// one to a line, in a spreadsheet's CSV, or in published JSON.
package addresses

import (
	"net/netip"
	"slices"

	"github.com/limiterd/limiterd/admin/imports/sheet"
)

// maxEntries bounds a list, since one line with an IPv6 range can make over 200 prefixes.
const maxEntries = 1_000_000

// An Entry is one prefix, with what the file says about it.
type Entry struct {
	Prefix  netip.Prefix
	Line    int
	Name    string // its customer
	Note    string
	Service string // in a provider's JSON
}

// A Title is a line above a table that was passed over.
type Title struct {
	Line int    `json:"line"`
	Text string `json:"text"`
}

// A List has a file's entries in order, duplicates included.
type List struct {
	Entries []Entry
	Titles  []Title
}

// Read returns a list of at least one entry. A service, if given, picks that part of a provider's JSON.
// An error is a *sheet.Error.
func Read(file []byte, service string) (*List, error) {
	text, err := sheet.Text(file)
	if err != nil {
		return nil, err
	}
	list := &List{}
	switch {
	case isJSON(text):
		err = readJSON(unwrap(text), service, list)
	case service != "":
		err = sheet.Errorf(0, "service picks a part of a provider's JSON, and this file is not JSON")
	default:
		err = readTable(text, list)
	}
	if err != nil {
		return nil, err
	}
	if len(list.Entries) == 0 {
		return nil, sheet.Errorf(0, "the file has no addresses")
	}
	return list, nil
}

// add appends a copy of like for each prefix.
func (l *List) add(like Entry, prefixes []netip.Prefix) error {
	if len(l.Entries)+len(prefixes) > maxEntries {
		return sheet.Errorf(like.Line, "the file makes more than %d prefixes; split it", maxEntries)
	}
	if len(l.Entries)+len(prefixes) > cap(l.Entries) { // append's small steps would leave four times the list as garbage
		l.Entries = slices.Grow(l.Entries, min(len(l.Entries), maxEntries-len(l.Entries)))
	}
	for _, like.Prefix = range prefixes {
		l.Entries = append(l.Entries, like)
	}
	return nil
}
