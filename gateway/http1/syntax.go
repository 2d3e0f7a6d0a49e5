package http1

import "strings"

const (
	lettersAndDigits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	hexDigits        = "0123456789abcdefABCDEF"
)

// The bytes of a token and of a host, from RFC 9110 and RFC 3986.
var (
	tokenBytes = byteSet(lettersAndDigits + "!#$%&'*+-.^_`|~")
	hostBytes  = byteSet(lettersAndDigits + "!$%&'()*+,-.:;=[]_~")
)

func byteSet(members string) (set [256]bool) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

// span counts the bytes at the start of text that are in a set.
func span(text string, set *[256]bool) int {
	for i := range len(text) {
		if !set[text[i]] {
			return i
		}
	}
	return len(text)
}

func tokenLength(text string) int { return span(text, &tokenBytes) }

func hasControl(value string) bool {
	for i := range len(value) {
		if c := value[i]; c < ' ' && c != '\t' || c == 0x7f {
			return true
		}
	}
	return false
}

// validTarget refuses what would end the request line early, and a "%" in the path that starts no escape.
func validTarget(target string) bool {
	inQuery := false
	for i := range len(target) {
		switch c := target[i]; {
		case c <= ' ' || c == 0x7f:
			return false
		case c == '?':
			inQuery = true
		case c == '%' && !inQuery && (i+2 >= len(target) || strings.Trim(target[i+1:i+3], hexDigits) != ""):
			return false
		}
	}
	return true
}

// trimSpace trims spaces and tabs alone, where strings.TrimSpace would also trim what HTTP takes for text.
func trimSpace(text string) string {
	for text != "" && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	for text != "" && (text[len(text)-1] == ' ' || text[len(text)-1] == '\t') {
		text = text[:len(text)-1]
	}
	return text
}
