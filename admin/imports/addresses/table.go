package addresses

import (
	"regexp"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/admin/imports/sheet"
)

// maxTitleRows is how far down the first address is looked for.
const maxTitleRows = 50

// comment matches from a # to the end, except in a name such as "Site #2" or "C# Corp".
var comment = regexp.MustCompile(`(?s)\s+#(\D.*)?$`)

type table struct {
	list   *List
	above  []sheet.Row // until the first address is found
	layout *layout
}

func readTable(text []byte, list *List) error {
	t := table{list: list}
	for row, err := range sheet.New(text).Rows() {
		if err == nil {
			err = t.read(withoutComment(row))
		}
		if err != nil {
			return err
		}
	}
	if t.layout == nil {
		return t.explainNoAddress()
	}
	return nil
}

func withoutComment(row sheet.Row) sheet.Row {
	for column, cell := range row.Cells {
		at := strings.IndexByte(cell, '#')
		switch {
		case at < 0:
			continue
		case sheet.IsComment(cell) && cell != "#N/A":
			row.Cells = row.Cells[:column]
		case addressLike.MatchString(cell):
			row.Cells = append(row.Cells[:column], strings.TrimSpace(cell[:at]))
		case comment.MatchString(cell):
			row.Cells = append(row.Cells[:column], comment.ReplaceAllString(cell, ""))
		default:
			continue
		}
		break
	}
	return row
}

func (t *table) read(row sheet.Row) error {
	switch {
	case t.layout != nil:
	case slices.ContainsFunc(row.Cells, holdsAddresses):
		if err := t.begin(row); err != nil {
			return err
		}
	case len(t.above) == maxTitleRows:
		return t.explainNoAddress()
	default:
		t.above = append(t.above, row)
		return nil
	}
	return t.add(row)
}

// begin sorts the rows above the first address into titles, the header, and data with a fault.
func (t *table) begin(first sheet.Row) error {
	var header sheet.Row
	best := 1
	for _, row := range t.above {
		if score := headerScore(row, first); score >= best {
			header, best = row, score
		}
	}
	t.layout = newLayout(header, first)
	for _, row := range t.above {
		switch {
		case row.Line == header.Line:
		case row.Line > header.Line && (header.Line > 0 || t.isFailedEntry(row, first)):
			if err := t.add(row); err != nil {
				return err
			}
		default:
			t.list.Titles = append(t.list.Titles, Title{Line: row.Line, Text: strings.Join(row.Cells, ", ")})
		}
	}
	return nil
}

// isFailedEntry keeps a faulty first line from passing as a title.
func (t *table) isFailedEntry(row, first sheet.Row) bool {
	return slices.ContainsFunc(row.Cells, addressLike.MatchString) ||
		slices.ContainsFunc(t.layout.addresses, func(column int) bool { return hostName.MatchString(row.Cell(column)) }) ||
		len(first.Cells) == 1 && isLoneWord(row)
}

func isLoneWord(row sheet.Row) bool {
	return len(row.Cells) == 1 && !strings.Contains(row.Cells[0], " ")
}

func (t *table) add(row sheet.Row) error {
	spans, err := t.layout.spans(row)
	if err != nil {
		return err
	}
	if len(spans) == 0 {
		return sheet.Errorf(row.Line, "%s has no address", sheet.Quote(strings.Join(row.Cells, ",")))
	}
	entry := Entry{Line: row.Line, Name: t.layout.nameIn(row), Note: row.Cell(t.layout.note)}
	for _, span := range spans {
		prefixes, err := parseCell(span)
		if err != nil {
			return sheet.Errorf(row.Line, "%s %v", sheet.Quote(span), err)
		}
		if err := t.list.add(entry, prefixes); err != nil {
			return err
		}
	}
	return nil
}

// explainNoAddress names the cell that was most likely meant as one. It returns nil if there were only headings.
func (t *table) explainNoAddress() error {
	notHeading := func(cell string) bool {
		_, whole := headingRole(cell)
		return !whole && cell != ""
	}
	for _, meant := range []func(string) bool{addressLike.MatchString, hostName.MatchString, notHeading} {
		for _, row := range t.above {
			if column := slices.IndexFunc(row.Cells, meant); column >= 0 {
				_, err := parseCell(row.Cells[column])
				return sheet.Errorf(row.Line, "%s %v", sheet.Quote(row.Cells[column]), err)
			}
		}
	}
	return nil
}
