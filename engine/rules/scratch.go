package rules

import (
	"strconv"
	"strings"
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
	for i < len(text) && text[i] < utf8.RuneSelf && (text[i] < 'A' || text[i] > 'Z') {
		i++
	}
	if i == len(text) {
		return text
	}
	start := len(s.bytes)
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError {
			s.bytes = append(s.bytes, text[i:i+size]...)
		} else {
			s.bytes = utf8.AppendRune(s.bytes, unicode.ToLower(unicode.ToUpper(r)))
		}
		i += size
	}
	return s.since(start)
}

// unescape keeps an escape that is not valid as it is, where url.PathUnescape would give up on the whole text.
func (s *scratch) unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	start := len(s.bytes)
	for i := 0; i < len(text); i++ {
		c, escaped := escapeAt(text, i)
		if s.bytes = append(s.bytes, c); escaped {
			i += 2
		}
	}
	return s.since(start)
}

// escapeAt returns the byte that text has at i, which may be written as an escape of three bytes.
func escapeAt(text string, i int) (c byte, escaped bool) {
	if text[i] != '%' || i+2 >= len(text) || !isHex(text[i+1]) || !isHex(text[i+2]) {
		return text[i], false
	}
	value, _ := strconv.ParseUint(text[i+1:i+3], 16, 8) // two hexadecimal digits always parse
	return byte(value), true
}

func isHex(c byte) bool { return c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'f' }
