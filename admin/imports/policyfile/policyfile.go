// Package policyfile writes a policy as YAML, and applies such a file to a policy.
//
// Tokens are no part of it: without their hashes they could not be made again, and with them the file would be a secret.
package policyfile

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/engine/policy"
)

// maxMarks bounds the parser's tree, which takes some 200 bytes for each value and for its key, however short.
const maxMarks = 2_000_000

// A File is what a policy file says. A list that it leaves out is nil.
type File struct {
	settings                          *entry
	tiers, customers, bindings, rules []entry
}

// An entry is the fields that the file gives for one object.
type entry struct {
	line   int
	fields policy.Fields
	lines  map[string]int // by field, named as a policy.FieldError does
}

// Read parses a file. An error is a *sheet.Error.
func Read(file []byte) (*File, error) {
	text, err := sheet.Text(file)
	if err != nil {
		return nil, err
	}
	root, err := parse(text)
	if err != nil {
		return nil, err
	}
	f := &File{}
	if isNull(root) {
		return f, nil
	}
	d := newDecoder(len(text))
	sections, err := d.pairs(root, "the file", 0)
	for _, section := range sections {
		if err == nil {
			err = f.read(d, section)
		}
	}
	return f, err
}

func (f *File) read(d *decoder, section pair) (err error) {
	switch section.key.Value {
	case "settings":
		if !isNull(section.value) {
			f.settings = new(entry)
			*f.settings, err = d.entry(section.value, "settings", reflect.TypeFor[policy.Settings]())
		}
	case "tiers":
		f.tiers, err = d.entries(section, reflect.TypeFor[policy.Tier]())
	case "customers":
		f.customers, err = d.entries(section, reflect.TypeFor[policy.Customer]())
	case "bindings":
		f.bindings, err = d.entries(section, reflect.TypeFor[policy.Binding]())
	case "rules":
		f.rules, err = d.entries(section, reflect.TypeFor[policy.Rule]())
	case "tokens":
		err = sheet.Errorf(section.key.Line, `a policy file holds no tokens; make them with "limiterd tokens"`)
	default:
		err = sheet.Errorf(section.key.Line, "unknown key %s; the top-level keys are settings, tiers, customers, bindings and rules",
			sheet.Quote(section.key.Value))
	}
	return err
}

// parse returns the file's one document, with its aliases not yet expanded.
func parse(text []byte) (*yaml.Node, error) {
	marks := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks > maxMarks {
		return nil, sheet.Errorf(0, "the file has more than %d values; split it, or import its bindings as an address list", maxMarks)
	}
	root := &yaml.Node{}
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := documents.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(err, text)
		case isNull(document.Content[0]):
		case !isNull(root):
			return nil, sheet.Errorf(document.Line, "a second YAML document starts here; a policy file has one")
		default:
			root = document.Content[0]
		}
	}
}

var (
	parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// The parser's own words for these do not say what to change.
	badBlank = regexp.MustCompile("(?m)^( *\t[ \t]*[^\\s#]|[ -]*(\\w+:)?\u00a0|```)")
)

func syntaxError(err error, text []byte) error {
	parts := parserMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // the parser gives none for the first line
	if at := badBlank.FindIndex(text); at != nil {
		if blankLine := 1 + bytes.Count(text[:at[0]], []byte("\n")); blankLine <= line+1 {
			return sheet.Errorf(blankLine, "the YAML is malformed at %s; it takes no tab, no-break space or code fence there", sheet.Quote(string(text[at[0]:at[1]])))
		}
	}
	return sheet.Errorf(max(line, 1), "the YAML is malformed: %.200s", parts[2])
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
