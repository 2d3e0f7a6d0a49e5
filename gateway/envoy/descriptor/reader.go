package descriptor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Aliases can make a small file stand for a huge or an endless one.
const (
	maxDepth = 64
	// aliasItems is how many more keys and values a file may stand for than it has bytes.
	aliasItems = 300_000
)

// reader walks the YAML of one file. After the first fault it does nothing more.
type reader struct {
	file             string
	depth, itemsLeft int
	warnings         []string
	err              error
}

// fields maps each key of a mapping to where its value goes: a *string, *bool, *uint32 or **yaml.Node.
// With nil, the key is accepted and its value is not read.
type fields map[string]any

// knownKey says whether a key has a meaning anywhere. envoyproxy/ratelimit accepts such a key at every level.
func knownKey(key string) bool {
	return slices.Contains([]string{
		"domain", "descriptors", "key", "value", "rate_limit", "shadow_mode", "quota_mode", "share_threshold", "detailed_metric",
		"value_to_metric", "metadata", "unit", "requests_per_unit", "unlimited", "name", "replaces",
	}, key)
}

func (r *reader) fail(at *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s: line %d: %s", r.file, max(at.Line, 1), fmt.Sprintf(format, args...))
	}
}

func (r *reader) warn(at *yaml.Node, format string, args ...any) {
	const maxWarnings = 20
	if len(r.warnings) < maxWarnings {
		r.warnings = append(r.warnings, fmt.Sprintf("%s: line %d: %s", r.file, at.Line, fmt.Sprintf(format, args...)))
	}
}

// document returns the file's first document, which is the only one that envoyproxy/ratelimit reads.
func (r *reader) document(content []byte) *yaml.Node {
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	if err := decoder.Decode(&first); err != nil && !errors.Is(err, io.EOF) {
		r.err = fmt.Errorf("%s: %w", r.file, err)
	}
	if r.err != nil || len(first.Content) == 0 {
		return &first
	}
	if decoder.Decode(&second) == nil && len(second.Content) > 0 && !isNull(second.Content[0]) {
		r.warn(&second, "only the first document of a file is read")
	}
	return first.Content[0]
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n == nil || n.ShortTag() == "!!null" }

// enter counts one more level, and says whether to read it. The caller calls leave either way.
func (r *reader) enter(n *yaml.Node) bool {
	r.depth, r.itemsLeft = r.depth+1, r.itemsLeft-1-len(n.Content)
	if r.depth > maxDepth {
		r.fail(n, "the file is nested more than %d deep", maxDepth)
	} else if r.itemsLeft < 0 {
		r.fail(n, "the file's aliases stand for more than %d items", aliasItems)
	}
	return r.err == nil
}

func (r *reader) leave() { r.depth-- }

// mapping reads n into fields. A later key wins, also over one that << brought in.
func (r *reader) mapping(n *yaml.Node, what string, into fields) {
	n = resolve(n)
	defer r.leave()
	if !r.enter(n) || isNull(n) {
		return
	}
	if n.Kind != yaml.MappingNode {
		r.fail(n, "%s must be a mapping of keys to values", what)
		return
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		switch target, found := into[key.Value]; {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			for _, merged := range slices.Backward(value.Content) {
				r.mapping(merged, what, into)
			}
		case key.ShortTag() == "!!merge":
			r.mapping(value, what, into)
		case found:
			if seen[key.Value] {
				r.warn(key, "%s is given twice, and the later one counts", key.Value)
			}
			seen[key.Value] = true
			r.value(key.Value, value, target)
		case knownKey(key.Value):
			r.warn(key, "%s has no effect in %s", key.Value, what)
		default:
			r.fail(key, "the key %q is not supported", key.Value)
		}
	}
}

func (r *reader) value(key string, n *yaml.Node, target any) {
	switch target := target.(type) {
	case **yaml.Node:
		*target = n
	case *string:
		if n.Kind != yaml.ScalarNode || n.Decode(target) != nil {
			r.fail(n, "%s must be text", key)
		}
	case *bool:
		if n.Kind != yaml.ScalarNode || n.Decode(target) != nil {
			r.fail(n, "%s must be true or false", key)
		}
	case *uint32:
		if n.ShortTag() != "!!int" || n.Decode(target) != nil {
			r.fail(n, "%s must be a whole number from 0 to 4294967295", key)
		}
	}
}

// list calls read for each item of n, which may be absent.
func (r *reader) list(n *yaml.Node, key string, read func(item *yaml.Node)) {
	if isNull(n) {
		return
	}
	defer r.leave()
	if n.Kind != yaml.SequenceNode {
		r.fail(n, "%s must be a list", key)
	}
	if r.enter(n) {
		for _, item := range n.Content {
			read(item)
		}
	}
}
