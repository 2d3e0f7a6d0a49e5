package policyfile

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/engine/policy"
)

const maxMergeDepth = 16

// A decoder turns YAML into the JSON fields that the admin API takes, so that both are validated alike.
// It goes only as deep as the policy's types do.
type decoder struct {
	budget int // bytes that the file may still expand to, through aliases
}

func newDecoder(fileSize int) *decoder { return &decoder{budget: 8<<20 + 8*fileSize} }

type pair struct{ key, value *yaml.Node }

// visit follows an alias, and charges for the node.
func (d *decoder) visit(node *yaml.Node) (*yaml.Node, error) {
	line := node.Line
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	const perNode = 16
	if d.budget -= perNode + len(node.Value); d.budget < 0 {
		return nil, sheet.Errorf(line, "aliases (*name) expand the file far beyond its size; write the values out")
	}
	return node, nil
}

// pairs returns a mapping's own keys, then those that it merges in with "<<" and does not have itself.
func (d *decoder) pairs(node *yaml.Node, what string, depth int) ([]pair, error) {
	node, err := d.visit(node)
	switch {
	case err != nil:
		return nil, err
	case node.Kind != yaml.MappingNode:
		return nil, sheet.Errorf(node.Line, "%s must be made of \"key: value\" lines, with a space after each colon", what)
	case depth > maxMergeDepth:
		return nil, sheet.Errorf(node.Line, "merges (<<) are nested more than %d deep", maxMergeDepth)
	}
	var all []pair
	var merged []*yaml.Node
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, err := d.visit(node.Content[i])
		value := node.Content[i+1]
		switch {
		case err != nil:
			return nil, err
		case lines[key.Value] > 0:
			return nil, sheet.Errorf(key.Line, "%s is given twice, first on line %d", sheet.Quote(key.Value), lines[key.Value])
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = value.Content
		case key.Tag == "!!merge":
			merged = []*yaml.Node{value}
		default:
			all = append(all, pair{key, value})
		}
		lines[key.Value] = key.Line
	}
	for _, source := range merged {
		inherited, err := d.pairs(source, "a merge (<<)", depth+1)
		if err != nil {
			return nil, err
		}
		for _, p := range inherited {
			if lines[p.key.Value] == 0 {
				all, lines[p.key.Value] = append(all, p), p.key.Line
			}
		}
	}
	return all, nil
}

func (d *decoder) entries(section pair, of reflect.Type) (entries, error) {
	list, err := d.visit(section.value)
	if err != nil || isNull(list) {
		return nil, err
	}
	if list.Kind != yaml.SequenceNode {
		return nil, sheet.Errorf(list.Line, "%s must be a list, with \"- \" before each item", section.key.Value)
	}
	all := make([]entry, len(list.Content))
	for i, item := range list.Content {
		if all[i], err = d.entry(item, "an item of "+section.key.Value, of); err != nil {
			return nil, err
		}
	}
	return func(visit func(entry) error) error {
		for _, e := range all {
			if err := visit(e); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (d *decoder) entry(node *yaml.Node, what string, of reflect.Type) (e entry, err error) {
	e = entry{line: node.Line, lines: map[string]int{}}
	e.fields, err = d.fields(node, what, of, "", e.lines)
	return e, err
}

func (d *decoder) fields(node *yaml.Node, what string, of reflect.Type, prefix string, lines map[string]int) (policy.Fields, error) {
	pairs, err := d.pairs(node, what, 0)
	if err != nil {
		return nil, err
	}
	fields := policy.Fields{}
	for _, p := range pairs {
		name := p.key.Value
		lines[prefix+name] = p.key.Line
		field, err := fieldNamed(of, p.key)
		if err != nil {
			return nil, err
		}
		value, err := d.value(p.value, field.Type, prefix+name, lines)
		if err != nil {
			return nil, err
		}
		if fields[name], err = json.Marshal(value); err != nil {
			return nil, sheet.Errorf(p.key.Line, "%s: %v", name, err)
		}
	}
	return fields, nil
}

func fieldNamed(of reflect.Type, key *yaml.Node) (reflect.StructField, error) {
	if of.Kind() == reflect.Map {
		return reflect.StructField{Type: of.Elem()}, nil
	}
	var known []string
	for field := range of.Fields() {
		switch name := policy.JSONName(field); {
		case field.Tag.Get("readOnly") != "":
		case name == key.Value:
			return field, nil
		default:
			known = append(known, name)
		}
	}
	return reflect.StructField{}, sheet.Errorf(key.Line, "unknown key %s; the keys here are %s", sheet.Quote(key.Value), strings.Join(known, ", "))
}

// value reads a node as the type that the field has, so that the name 2024 stays text. What does not
// fit that type is passed on in a form that the policy refuses, in its own words.
func (d *decoder) value(node *yaml.Node, as reflect.Type, name string, lines map[string]int) (any, error) {
	node, err := d.visit(node)
	if err != nil {
		return nil, err
	}
	_, isObject := policy.NestedObject(as)
	if as.Kind() == reflect.Pointer {
		as = as.Elem()
	}
	switch {
	case isNull(node) && node.Value == "" && as.Kind() != reflect.String:
		return nil, sheet.Errorf(node.Line, "%s has no value; give one, write null to unset it, or remove the line", name)
	case isNull(node):
		return json.RawMessage("null"), nil
	case node.Kind == yaml.ScalarNode:
		return scalar(node, as, name)
	case node.Kind == yaml.MappingNode && (isObject || as.Kind() == reflect.Map):
		return d.fields(node, name, as, name+".", lines)
	case node.Kind == yaml.SequenceNode && as.Kind() == reflect.Slice:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			itemName := fmt.Sprintf("%s[%d]", name, i)
			lines[itemName] = item.Line
			if items[i], err = d.value(item, as.Elem(), itemName, lines); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	return [][]string{{}}, nil // fits no field
}
