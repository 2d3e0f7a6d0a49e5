package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
)

// maxLine bounds what one line can cost, since every cell of it takes more memory than its text.
const maxLine = 1 << 20

// A Row is a line, or several if a quoted cell has line breaks. Its cells are trimmed, and the last is not empty.
type Row struct {
	Line  int
	Cells []string
}

// Cell returns the cell in a column, or "" if the row has no such column.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// A Sheet is a table of text.
type Sheet struct {
	Separator byte

	text     []byte
	declared bool // the first line only names the separator
}

// New takes the result of Text, and works out its separator: a comma, semicolon, tab or bar.
func New(text []byte) *Sheet {
	separator, declared := declaredSeparator(text)
	if !declared {
		separator = likelySeparator(text)
	}
	return &Sheet{Separator: separator, text: text, declared: declared}
}

// Rows yields the rows, except empty ones, # comments and Markdown fences. An error is an *Error, and ends them.
func (s *Sheet) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		if err := s.checkLineLengths(); err != nil {
			yield(Row{}, err)
			return
		}
		records := s.records(s.text)
		records.LazyQuotes = true
		for {
			row, err := s.next(records)
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(Row{}, err)
				return
			}
			if s.holdsData(row) && !yield(row, nil) {
				return
			}
		}
	}
}

func (s *Sheet) checkLineLengths() error {
	number := 0
	for line := range bytes.Lines(s.text) {
		if number++; len(line) > maxLine {
			return Errorf(number, "the line is longer than 1 MiB; put each entry on a line of its own")
		}
	}
	return nil
}

func (s *Sheet) records(text []byte) *csv.Reader {
	records := csv.NewReader(bytes.NewReader(text))
	records.Comma = rune(s.Separator)
	records.Comment = '#'
	records.FieldsPerRecord = -1
	records.TrimLeadingSpace = s.Separator != '\t' // or an empty cell's tab would go too
	return records
}

func (s *Sheet) next(records *csv.Reader) (Row, error) {
	start := records.InputOffset()
	cells, err := records.Read()
	if err != nil {
		return Row{}, err
	}
	line, _ := records.FieldPos(0)
	// A stray quote within a line is harmless, but one left open would swallow the lines below it.
	if slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
		if _, err := s.records(s.text[start:records.InputOffset()]).Read(); err != nil {
			return Row{}, Errorf(line, `a quote (") is not closed at the end of its cell`)
		}
	}
	filled := 0
	for i := range cells {
		if cells[i] = trim(cells[i]); cells[i] != "" {
			filled = i + 1
		}
	}
	return Row{Line: line, Cells: cells[:filled]}, nil
}

func (s *Sheet) holdsData(row Row) bool {
	first := slices.IndexFunc(row.Cells, func(cell string) bool { return cell != "" })
	if first < 0 || s.declared && row.Line == 1 {
		return false
	}
	return !IsComment(row.Cells[first]) && !strings.HasPrefix(row.Cells[first], "```")
}

// IsComment reports whether a cell starts a comment, as "# office" does and the name "#1 Hosting" does not.
func IsComment(cell string) bool {
	return strings.HasPrefix(cell, "#") && (len(cell) == 1 || cell[1] < '0' || cell[1] > '9')
}
