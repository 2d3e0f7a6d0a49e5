package policyfile

import (
	"bytes"
	"iter"
	"reflect"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/engine/policy"
)

// The YAML parser builds a tree of a whole document, which for a million bindings takes gigabytes. So a long list of
// bindings is cut out of the file, and parsed a few items at a time while it is applied.
const (
	longFileValues = 10_000
	itemsAtATime   = 500
	maxBindings    = 2_000_000
)

var (
	bindingsHeading = regexp.MustCompile(`^bindings:[ \t]*(#.*)?\n`)
	anchorName      = regexp.MustCompile(`^[\w-]+`)
)

// longList is the items under the line "bindings:", each of which starts with the same indent and "- ".
type longList struct {
	text, itemStart []byte
	heading, lines  int // the line of "bindings:", and the number of lines in text
}

// cutLongList returns the file's text without the items of its bindings. The list is empty if the file is parsed whole.
func cutLongList(text []byte) (rest []byte, list longList) {
	// An alias cannot reach an anchor in another piece, so a file that may have one is parsed whole while that is possible.
	if values := countValues(text); values < longFileValues || values <= maxValues && mayHaveAlias(text) {
		return text, longList{}
	}
	start, end, number := 0, 0, 0
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		switch number++; {
		case list.heading == 0:
			if start += len(line); bytes.HasPrefix(line, []byte("bindings:")) && bindingsHeading.Match(line) {
				list.heading = number
			}
		case len(bytes.TrimSpace(content)) == 0 || content[0] == '#':
			list.lines++
		case list.itemStart == nil && bytes.HasPrefix(content, []byte("- ")):
			list.itemStart = line[:indent+2]
			list.lines++
		case list.itemStart != nil && (indent > len(list.itemStart)-2 || bytes.HasPrefix(line, list.itemStart)):
			list.lines++
		default:
			return list.cut(text, start, end)
		}
		end += len(line)
	}
	return list.cut(text, start, end)
}

// mayHaveAlias reports whether the text has both &name and *name. A note such as "AT&T" has only one of them.
func mayHaveAlias(text []byte) bool {
	names := map[string]bool{}
	for name := range following(text, "&") {
		names[string(name)] = true
	}
	for name := range following(text, "*") {
		if names[string(name)] {
			return true
		}
	}
	return false
}

// following yields the name, as YAML spells an anchor's, that follows each mark in a text.
func following(text []byte, mark string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		_, rest, _ := bytes.Cut(text, []byte(mark))
		for piece := range bytes.SplitSeq(rest, []byte(mark)) {
			if name := anchorName.Find(piece); name != nil && !yield(name) {
				return
			}
		}
	}
}

func (l longList) cut(text []byte, start, end int) ([]byte, longList) {
	if l.itemStart == nil {
		return text, longList{}
	}
	l.text = text[start:end]
	return slices.Concat(text[:start], text[end:]), l
}

// fileLine maps a line of the text without the list to its line in the file.
func (l longList) fileLine(line int) int {
	if line > l.heading {
		return line + l.lines
	}
	return line
}

// entries parses the list anew at each call.
func (l longList) entries(visit func(entry) error) error {
	d := newDecoder(len(l.text))
	start, end, linesBefore, items := 0, 0, l.heading, 0
	flush := func() error {
		piece := l.text[start:end]
		node, err := parse(piece, func(line int) int { return linesBefore + line })
		if err != nil {
			return err
		}
		start, linesBefore = end, linesBefore+bytes.Count(piece, []byte("\n"))
		entries, err := d.entries(pair{&yaml.Node{Value: "bindings"}, node}, reflect.TypeFor[policy.Binding]())
		if err != nil {
			return err
		}
		return entries(visit)
	}
	for line := range bytes.Lines(l.text) {
		if bytes.HasPrefix(line, l.itemStart) {
			if items++; items > maxBindings {
				return sheet.Errorf(0, "the file has more than %d bindings", maxBindings)
			}
			if items%itemsAtATime == 0 {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		end += len(line)
	}
	return flush()
}
