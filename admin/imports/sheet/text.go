// Package sheet reads CSV files, workbooks and plain lists as people and spreadsheets save them.
package sheet

import (
	"bytes"
	"regexp"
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

// Text returns a file as UTF-8 with "\n" line ends. The result may share the file's memory.
func Text(file []byte) ([]byte, error) {
	text := file
	if len(file) > 0 && file[0] >= utf8.RuneSelf { // only then can it have a byte-order mark, and decoding copies it
		var err error
		if text, _, err = transform.Bytes(Decoder(), file); err != nil {
			return nil, Errorf(0, "the file is not text: %v", err)
		}
	}
	for _, lineEnd := range []string{"\r\n", "\r"} {
		if bytes.Contains(text, []byte(lineEnd)) {
			text = bytes.ReplaceAll(text, []byte(lineEnd), []byte("\n"))
		}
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

var wordStart = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

// Words splits a column's heading into folded words: "Start_IP" and "startIp" both give start, ip.
func Words(heading string) []string {
	return strings.FieldsFunc(Fold(wordStart.ReplaceAllString(heading, "$1 $2")), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// trim drops the blanks around a cell, with the invisible ones that come along from web pages and joined files.
func trim(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool {
		return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
	})
}
