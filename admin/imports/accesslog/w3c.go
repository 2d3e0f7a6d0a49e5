package accesslog

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

var errW3CFields = errors.New("it has fewer values than #Fields names")

// w3cFormat reads the W3C extended format of CloudFront, IIS and others. Its #Fields directive names the columns
// of the lines below, and may change within a file.
type w3cFormat struct {
	*names
	columns    []meaning // nil before the first #Fields
	cloudFront bool
}

func (w *w3cFormat) readDirective(line string) error {
	list, ok := strings.CutPrefix(line, "#Fields:")
	if !ok {
		return ErrNoEntry
	}
	columns := strings.Fields(list)
	w.columns, w.cloudFront = make([]meaning, len(columns)), slices.Contains(columns, "x-edge-location")
	for i, name := range columns {
		if w.columns[i], ok = w.meanings[name]; !ok {
			w.columns[i] = w.meanings[strings.ToLower(name)]
		}
	}
	return ErrNoEntry
}

func (w *w3cFormat) read(line string, f *fields) error {
	separator := " "
	if strings.Contains(line, "\t") {
		separator = "\t"
	}
	var ranks [fieldCount]int
	for _, column := range w.columns {
		if line == "" {
			return errW3CFields
		}
		var value string
		if line[0] == '"' && separator == " " { // a string in quotes may hold blanks
			value, line, _ = strings.Cut(line[1:], `" `)
			value = strings.TrimSuffix(value, `"`)
		} else {
			value, line, _ = strings.Cut(line, separator)
		}
		if column.rank > ranks[column.field] && (value != "-" || f[column.field] == "") {
			if f[column.field] = value; value != "-" {
				ranks[column.field] = column.rank
			}
		}
	}
	w.decode(f)
	return nil
}

// decode undoes what keeps a value free of blanks: IIS writes a +, and CloudFront percent-encodes once more.
func (w *w3cFormat) decode(f *fields) {
	f[forwardedField] = strings.ReplaceAll(f[forwardedField], "+", " ")
	for _, which := range [...]field{pathField, forwardedField} {
		if w.cloudFront && strings.Contains(f[which], "%") {
			if plain, err := url.PathUnescape(f[which]); err == nil {
				f[which] = plain
			}
		}
	}
}
