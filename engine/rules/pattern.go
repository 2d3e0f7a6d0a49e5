package rules

import (
	"slices"
	"strings"

	"github.com/limiterd/limiterd/engine/policy"
)

// pathPattern is a rule's path, with a glob for each segment.
type pathPattern struct {
	segments []glob
	params   []string // the name of each segment that is a {name}, and "" for the others
}

// These marks carry wildcards through decoding, so that %2A and %7B stand for themselves.
const (
	wildcardMark = "\x00*\x00"
	paramMark    = "\x00{\x00"
)

// parsePath returns a rule's path as each dialect splits it, so that a request which is spelt like the rule
// matches it in every reading. It returns none for a path that every request is under.
func parsePath(path string, ignoreCase bool) (patterns []pathPattern) {
	parts := strings.Split(strings.ReplaceAll(path, "*", wildcardMark), "/")
	for i, part := range parts {
		if name, ok := policy.ParamName(part); ok {
			parts[i] = paramMark + name
		}
	}
	marked, ambiguous := pathOf(strings.Join(parts, "/"))
	var s scratch
	for _, d := range dialects(false) {
		segments, _ := s.split(marked, d, len(marked))
		if len(segments) == 0 {
			return nil
		}
		pattern := pathPattern{params: make([]string, len(segments))}
		for i, segment := range segments {
			if name, ok := strings.CutPrefix(segment, paramMark); ok {
				pattern.params[i], segment = name, wildcardMark
			} else if ignoreCase {
				segment = s.lower(segment)
			}
			pattern.segments = append(pattern.segments, strings.Split(segment, wildcardMark))
		}
		if !slices.ContainsFunc(patterns, pattern.equal) {
			patterns = append(patterns, pattern)
		}
		if !ambiguous {
			break
		}
	}
	return patterns
}

func (p pathPattern) equal(other pathPattern) bool {
	return slices.EqualFunc(p.segments, other.segments, slices.Equal)
}

// covers reports whether a path is under the pattern, with or without an extension on its last segment.
func (p pathPattern) covers(path []string) bool {
	if len(path) < len(p.segments) {
		return false
	}
	for i, g := range p.segments {
		matches := path[i] != "" && g.matches(path[i])
		if i == len(path)-1 {
			for stem := range stems(path[i]) {
				matches = matches || g.matches(stem)
			}
		}
		if !matches {
			return false
		}
	}
	return true
}

// stems yields what is left of a segment without an extension: "a" and "a.tar" for "a.tar.gz".
func stems(segment string) func(yield func(string) bool) {
	const most = 8 // bounds the work for a segment that is all dots
	return func(yield func(string) bool) {
		for i, n := 1, 0; i < len(segment) && n < most; i++ {
			if segment[i] == '.' {
				if n++; !yield(segment[:i]) {
					return
				}
			}
		}
	}
}

// isAsset reports whether a segment in lower case names a style sheet, a script, an image or a font. A page fetches
// /login.css along with /login, and that is not a second attempt to log in.
func isAsset(segment string) bool {
	switch segment[strings.LastIndexByte(segment, '.')+1:] {
	case "css", "js", "mjs", "cjs", "map",
		"png", "apng", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "bmp",
		"woff", "woff2", "ttf", "otf", "eot":
		return true
	}
	return false
}
