package rules

import (
	"strings"
	"unicode/utf8"
)

// dialect is how a server splits a path into segments. The zero dialect tidies all that any server does.
type dialect uint8

const (
	keepsFragment dialect = 1 << iota
	keepsParameters
	keepsBackslash
	keepsEscapedSlash
	keepsEmptySegments
	keepsDotSegments
	readsAuthority // in a target that starts with two slashes, the first segment is a host
)

const (
	nginx        = keepsParameters | keepsBackslash
	goFileServer = nginx | keepsFragment
	goServeMux   = goFileServer | keepsEscapedSlash
	whatwgURL    = keepsParameters | keepsEscapedSlash | keepsEmptySegments
	express      = nginx | keepsEscapedSlash | keepsEmptySegments | keepsDotSegments
)

// dialects lists the ways to read a path that servers disagree about. A param is taken from the first that matches.
func dialects(climbs bool) [8]dialect {
	all := [...]dialect{keepsEscapedSlash, 0, nginx, goFileServer, goServeMux, whatwgURL, whatwgURL | readsAuthority, express}
	if climbs { // so that x%2F..%2Fname counts as name, whatever x is
		all[0], all[1] = all[1], all[0]
	}
	return all
}

// trimLatin1Spaces drops the bytes at a target's end that Python's http.server, and so Flask's, takes for white space.
func trimLatin1Spaces(target string) string {
	for strings.HasSuffix(target, "\xa0") || strings.HasSuffix(target, "\x85") {
		if _, size := utf8.DecodeLastRuneInString(target); size > 1 {
			break // it is part of a letter, such as à
		}
		target = target[:len(target)-1]
	}
	return target
}

// pathOf returns the path of a request target, with any fragment, and whether dialects may read it differently.
func pathOf(target string) (path string, ambiguous bool) {
	path, _, _ = strings.Cut(target, "?")
	if !strings.HasPrefix(path, "/") {
		if _, rest, absolute := strings.Cut(path, "://"); absolute {
			if slash := strings.IndexByte(rest, '/'); slash >= 0 {
				path = rest[slash:]
			} else {
				path = ""
			}
		}
	}
	for i := range len(path) {
		switch path[i] {
		case '#', ';', '\\':
			return path, true
		case '/':
			ambiguous = i > 0 && path[i-1] == '/'
		case '.':
			ambiguous = i == 0 || path[i-1] == '/' && (i+1 == len(path) || !isLetter(path[i+1]))
		case '%':
			c, _ := escapeAt(path, i)
			ambiguous = c == '/' || c == '\\' || c == '.'
		}
		if ambiguous {
			break
		}
	}
	return path, ambiguous
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

// splitPlain returns up to limit decoded segments of a path that is not ambiguous.
func (s *scratch) splitPlain(path string, limit int) []string {
	start := len(s.segments)
	for path = strings.TrimPrefix(path, "/"); path != "" && len(s.segments)-start < limit; {
		var segment string
		segment, path, _ = strings.Cut(path, "/")
		s.segments = append(s.segments, s.unescape(segment))
	}
	return s.segments[start:]
}

// split returns the decoded segments that a server of one dialect routes a path by, and whether it met a "..".
func (s *scratch) split(path string, d dialect) (segments []string, climbs bool) {
	if d&keepsFragment == 0 {
		path, _, _ = strings.Cut(path, "#")
	}
	if d&readsAuthority != 0 && len(path)-len(strings.TrimLeft(path, `/\`)) >= 2 {
		_, path = s.nextSegment(strings.TrimLeft(path, `/\`), d)
	} else {
		path = strings.TrimPrefix(path, "/")
	}
	start := len(s.segments)
	for path != "" {
		var segment string
		segment, path = s.nextSegment(path, d)
		climbs = climbs || segment == ".."
		switch resolves := d&keepsDotSegments == 0; {
		case segment == "" && d&keepsEmptySegments == 0, segment == "." && resolves:
		case segment == ".." && resolves:
			s.segments = s.segments[:max(start, len(s.segments)-1)]
		default:
			s.segments = append(s.segments, segment)
		}
	}
	return s.segments[start:], climbs
}

// nextSegment decodes path up to its first separator, and returns what follows that.
func (s *scratch) nextSegment(path string, d dialect) (segment, rest string) {
	start := len(s.bytes)
	for i := 0; i < len(path); i++ {
		if path[i] == ';' && d&keepsParameters == 0 {
			_, rest, _ = strings.Cut(path[i:], "/")
			break
		}
		c, escaped := escapeAt(path, i)
		if escaped {
			i += 2
		}
		if (c == '/' || c == '\\' && d&keepsBackslash == 0) && (!escaped || d&keepsEscapedSlash == 0) {
			rest = path[i+1:]
			break
		}
		s.bytes = append(s.bytes, c)
	}
	return s.since(start), rest
}

// plainHost drops a host's case, port and final dot.
func (s *scratch) plainHost(host string) string {
	colon := strings.LastIndexByte(host, ':')
	if colon >= 0 && (host[0] != '[' && strings.IndexByte(host, ':') == colon || colon > 0 && host[colon-1] == ']') {
		host = host[:colon]
	}
	return s.lower(strings.TrimSuffix(host, "."))
}
