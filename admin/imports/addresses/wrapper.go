package addresses

import (
	"bytes"
	"regexp"
)

// jsonStart tells JSON from a title in brackets and from "[2001:db8::1]".
var jsonStart = regexp.MustCompile(`^\s*(\{|\[\s*["{\[\]])`)

// isWrapper reports whether a line is what comes along with pasted JSON: a Markdown fence, a comment or nothing.
func isWrapper(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("//")) || bytes.HasPrefix(line, []byte("```"))
}

func isJSON(text []byte) bool {
	start := 0
	for line := range bytes.Lines(text) {
		if !isWrapper(line) {
			break
		}
		start += len(line)
	}
	return jsonStart.Match(text[start:])
}

// unwrap empties the wrapper's lines, so that the others keep their numbers.
func unwrap(text []byte) []byte {
	plain := make([]byte, 0, len(text))
	for line := range bytes.Lines(text) {
		if isWrapper(line) {
			line = []byte("\n")
		}
		plain = append(plain, line...)
	}
	return plain
}
