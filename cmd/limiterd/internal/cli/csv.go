package cli

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/limiterd/limiterd/admin/imports/sheet"
)

// printCSV prints every field of the records, with every digit: first the leading columns, then the others by name.
func (t *terminal) printCSV(leading []string, records []record) error {
	others := map[string]bool{}
	for _, r := range records {
		for path := range r {
			if !slices.Contains(leading, path) {
				others[path] = true
			}
		}
	}
	columns := slices.Concat(leading, slices.Sorted(maps.Keys(others)))
	rows := [][]string{columns}
	for _, r := range records {
		row := make([]string, len(columns))
		for i, column := range columns {
			row[i] = csvCell(r[column])
		}
		rows = append(rows, row)
	}
	var file bytes.Buffer
	if err := csv.NewWriter(&file).WriteAll(rows); err != nil {
		return err
	}
	mark := ""
	if bytes.ContainsFunc(file.Bytes(), func(r rune) bool { return r > unicode.MaxASCII }) {
		mark = "\ufeff" // without it, Excel does not read the file as UTF-8
	}
	_, err := fmt.Fprint(t.out, mark, file.String())
	return err
}

func csvCell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		lines := strings.Split(strings.ReplaceAll(sheet.AsText(value), "\r\n", "\n"), "\n")
		for i := range lines {
			lines[i] = harmless(lines[i]) // it may be read on a terminal
		}
		return strings.Join(lines, "\n")
	case []any:
		parts := make([]string, len(value))
		for i, part := range value {
			parts[i] = csvCell(part)
		}
		return strings.Join(parts, " ")
	}
	return fmt.Sprint(value)
}
