package rules

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

// scratch makes the strings that one match needs without allocating. They are good until the next reset.
type scratch struct {
	bytes    []byte
	segments []string
}

func (s *scratch) reset() { s.bytes, s.segments = s.bytes[:0], s.segments[:0] }

// since returns the bytes that were appended from start on.
func (s *scratch) since(start int) string {
	return unsafe.String(unsafe.SliceData(s.bytes[start:]), len(s.bytes)-start)
}

// lower gives all the spellings of a letter one form, as servers that ignore case do.
func (s *scratch) lower(text string) string {
	i := 0
	for i < len(text) && text[i] < utf8.RuneSelf && text[i]-'A' >= 26 {
		i++
	}
	if i == len(text) {
		return text
	}
	start, folded, table := len(s.bytes), s.bytes, foldTable()
	for i, r := range text {
		switch {
		case r == utf8.RuneError: // a byte that is not UTF-8 stays as it is
			_, size := utf8.DecodeRuneInString(text[i:])
			folded = append(folded, text[i:i+size]...)
		case int(r) < len(table):
			folded = utf8.AppendRune(folded, rune(table[r]))
		default:
			folded = utf8.AppendRune(folded, fold(r))
		}
	}
	s.bytes = folded
	return s.since(start)
}

func fold(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// foldTable has fold of every rune of up to three bytes. Package unicode searches for each, and a client chooses how many there are.
var foldTable = sync.OnceValue(func() *[1 << 16]uint16 {
	var table [1 << 16]uint16
	for r := range table {
		table[r] = uint16(fold(rune(r)))
	}
	return &table
})

// unescape keeps an escape that is not valid as it is, where url.PathUnescape would give up on the whole text.
func (s *scratch) unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	start := len(s.bytes)
	for i := 0; i < len(text); {
		c, size := escapeAt(text, i)
		s.bytes, i = append(s.bytes, c), i+size
	}
	return s.since(start)
}

// escapeAt returns the byte that text has at i, and its size there: 3 if it is written as an escape, and else 1.
func escapeAt(text string, i int) (c byte, size int) {
	if text[i] == '%' && i+2 < len(text) {
		if value := hexDigits[text[i+1]]<<4 | hexDigits[text[i+2]]; value >= 0 {
			return byte(value), 3
		}
	}
	return text[i], 1
}

// hexDigits has the value of each hexadecimal digit, and -1 for other bytes.
var hexDigits = func() (values [256]int16) {
	for c := range values {
		values[c] = int16(strings.IndexRune("0123456789abcdef", unicode.ToLower(rune(c))))
	}
	return values
}()
