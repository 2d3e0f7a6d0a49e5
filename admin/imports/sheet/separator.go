package sheet

import (
	"bytes"
	"strings"
)

// separators are in order of preference. Commas come late because a file that is separated by
// something else may have them unquoted in every row, in names and as decimal marks.
const separators = "\t;,|"

// declaredSeparator reads the "sep=;" line that some exports put first for Excel's sake.
func declaredSeparator(text []byte) (separator byte, ok bool) {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	line = bytes.Trim(line, `" `)
	const key = "sep="
	if len(line) <= len(key) || !bytes.EqualFold(line[:len(key)], []byte(key)) {
		return 0, false
	}
	separator = line[len(key)]
	return separator, strings.IndexByte(separators, separator) >= 0
}

// likelySeparator returns the separator that most of the first lines have, outside quotes and comments.
func likelySeparator(text []byte) byte {
	const sample = 1000
	var linesWith [len(separators)]int
	sampled := 0
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		for i, found := range separatorsIn(line) {
			if found {
				linesWith[i]++
			}
		}
		if sampled++; sampled == sample {
			break
		}
	}
	best, most := byte(','), 0
	for i, n := range linesWith {
		if n > most {
			best, most = separators[i], n
		}
	}
	return best
}

func separatorsIn(line []byte) (found [len(separators)]bool) {
	quoted, previous := false, byte(0)
	for i, c := range line {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '#' && previous == ' ':
			if i+1 == len(line) || line[i+1] < '0' || line[i+1] > '9' { // "Site #2" is a name
				return found
			}
		case c == '\t' && strings.IndexByte(separators, previous) >= 0: // padding
		default:
			if which := strings.IndexByte(separators, c); which >= 0 {
				found[which] = true
			}
		}
		previous = c
	}
	return found
}
