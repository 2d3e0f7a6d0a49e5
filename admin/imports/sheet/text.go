// Package sheet reads CSV files and plain lists as people and spreadsheets save them.
package sheet

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// MaxFile is the size in bytes of the largest file that is read whole.
const MaxFile = 64 << 20

// Decoder drops a byte-order mark, and turns UTF-16 that has one into UTF-8.
func Decoder() transform.Transformer {
	return textunicode.BOMOverride(transform.Nop)
}

// Text returns a file as UTF-8 with "\n" line ends.
func Text(file []byte) ([]byte, error) {
	text, _, err := transform.Bytes(Decoder(), file)
	if err != nil {
		return nil, Errorf(0, "the file is not text: %v", err)
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		fault := "is not UTF-8"
		if bytes.IndexByte(line, 0) >= 0 {
			fault = "has a NUL byte"
		} else if utf8.Valid(line) {
			continue
		}
		return nil, Errorf(number, "%s %s; save the file as UTF-8 text (in a spreadsheet, as CSV UTF-8)", Quote(string(bytes.TrimSpace(line))), fault)
	}
	return text, nil
}

// Fold returns what two spellings of one name share: case, spacing and Unicode form make no difference.
func Fold(name string) string {
	return strings.Join(strings.Fields(cases.Fold().String(norm.NFKC.String(name))), " ")
}

// Words splits a column's heading into folded words: "Start_IP" and "startIp" both give start, ip.
func Words(heading string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range heading {
		if unicode.IsLower(previous) && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		previous = r
	}
	return strings.FieldsFunc(Fold(spaced.String()), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// trim drops the blanks around a cell, with the invisible ones that come along from web pages and joined files.
func trim(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool {
		return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
	})
}
