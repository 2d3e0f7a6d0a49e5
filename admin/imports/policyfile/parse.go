package policyfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/limiterd/limiterd/admin/imports/sheet"
)

// maxValues bounds the parser's tree, which takes some 200 bytes for each value and for its key, however short.
const maxValues = 2_000_000

// countValues returns at least the number of values in a text.
func countValues(text []byte) (n int) {
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		n += bytes.Count(text, []byte(mark))
	}
	return n
}

// parse returns the one document of a text, with its aliases not yet expanded. fileLine maps the text's lines to the file's.
func parse(text []byte, fileLine func(int) int) (*yaml.Node, error) {
	if countValues(text) > maxValues {
		return nil, sheet.Errorf(0, "the file has more than %d values; only a list of bindings that is laid out as in an export may be longer", maxValues)
	}
	root := &yaml.Node{}
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := documents.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			renumber(root, fileLine)
			return root, nil
		case err != nil:
			return nil, syntaxError(err, text, fileLine)
		case isNull(document.Content[0]):
		case !isNull(root):
			return nil, sheet.Errorf(fileLine(document.Line), "a second YAML document starts here; a policy file has one")
		default:
			root = document.Content[0]
		}
	}
}

func renumber(node *yaml.Node, fileLine func(int) int) {
	node.Line = fileLine(node.Line)
	for _, inner := range node.Content {
		renumber(inner, fileLine)
	}
}

var (
	parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// The parser's own words for these do not say what to change.
	badBlank = regexp.MustCompile("(?m)^( *\t[ \t]*[^\\s#]|[ -]*(\\w+:)?\u00a0|```)")
)

func syntaxError(err error, text []byte, fileLine func(int) int) error {
	parts := parserMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // the parser gives none for the first line
	if at := badBlank.FindIndex(text); at != nil {
		if blankLine := 1 + bytes.Count(text[:at[0]], []byte("\n")); blankLine <= line+1 {
			return sheet.Errorf(fileLine(blankLine), "the YAML is malformed at %s; it takes no tab, no-break space or code fence there", sheet.Quote(string(text[at[0]:at[1]])))
		}
	}
	return sheet.Errorf(fileLine(max(line, 1)), "the YAML is malformed: %.200s", parts[2])
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
