package rules

import "slices"

// pathNode is a node in the tree of the rules' paths, which has a level for each segment.
type pathNode struct {
	rules    ruleSet // those whose path ends here
	children globMap[pathNode]
}

func (n *pathNode) add(pattern pathPattern, rule int) {
	for _, segment := range pattern.segments {
		n = n.children.at(segment)
	}
	n.rules.add(rule)
}

// pathIndex holds the rules' paths.
type pathIndex struct {
	spelt, lowered pathNode // as the rules write them, and in lower case
	hasCapitals    bool     // whether the two differ
	depth          int
	withParams     map[int][]pathPattern // by rule, in lower case
}

// add reports false for a path that every request is under.
func (x *pathIndex) add(path string, rule int) bool {
	spelt, lowered := parsePath(path, false), parsePath(path, true)
	x.hasCapitals = x.hasCapitals || !slices.EqualFunc(spelt, lowered, pathPattern.equal)
	for _, pattern := range spelt {
		x.spelt.add(pattern, rule)
		x.depth = max(x.depth, len(pattern.segments))
	}
	for _, pattern := range lowered {
		x.lowered.add(pattern, rule)
		if slices.Max(pattern.params) != "" {
			x.withParams[rule] = append(x.withParams[rule], pattern)
		}
	}
	return len(spelt) > 0
}

// readPaths finds the rules that the path meets in each reading of it: in each dialect, with and without regard to
// case, and with and without regard to an extension.
func (m *Matcher) readPaths(x *Index, target string, fetches bool) {
	m.segmentations, m.anyPath = m.segmentations[:0], false
	if m.paths.reset(x, byPath) {
		return
	}
	if trimmed := trimLatin1Spaces(target); len(trimmed) < len(target) {
		m.readTarget(x, trimmed, fetches)
	}
	m.readTarget(x, target, fetches)
}

// maxAmbiguousPath bounds the work of reading a path in every dialect. Most servers refuse a longer request line.
const maxAmbiguousPath = 8 << 10

func (m *Matcher) readTarget(x *Index, target string, fetches bool) {
	path, ambiguous := pathOf(target)
	limit := x.paths.depth + 1 // one segment more than any rule has shows that the path goes on
	if !ambiguous {
		m.readSegments(x, m.splitPlain(path, limit), fetches)
		return
	}
	if len(path) > maxAmbiguousPath {
		m.anyPath = true
		copy(m.paths.begin(), x.all)
		m.paths.end()
		return
	}
	_, climbs := m.split(path, 0, 0)
	var last []string
	for i, d := range dialects(climbs) {
		segments, climbed := m.split(path, d, limit)
		if i == 0 || !slices.Equal(segments, last) {
			m.readSegments(x, segments, fetches)
		}
		last, climbs = segments, climbs || climbed
	}
	if climbs {
		// It may lead anywhere on a server that is none of these, so it gains nothing from any rule's path.
		m.paths.begin()
		m.paths.end()
	}
}

func (m *Matcher) readSegments(x *Index, segments []string, fetches bool) {
	start := len(m.segments)
	for _, segment := range segments {
		m.segments = append(m.segments, m.lower(segment))
	}
	lowered := m.segments[start:]
	m.segmentations = append(m.segmentations, lowered)
	extension := len(segments) > 0 && (!fetches || !isAsset(lowered[len(lowered)-1]))
	m.walk(&x.paths.spelt, segments, extension)
	if x.paths.hasCapitals || !slices.Equal(segments, lowered) {
		m.walk(&x.paths.lowered, lowered, extension)
	}
}

// walk adds the reading that takes the segments as they are, and then the one that also allows an extension.
func (m *Matcher) walk(root *pathNode, segments []string, extension bool) {
	met := m.paths.begin()
	m.nodes = append(m.nodes[:0], root)
	parents, level := m.nodes[:0], m.nodes
	for _, segment := range segments {
		next := len(m.nodes)
		for _, n := range level {
			if segment != "" {
				m.nodes = n.children.find(m.nodes, segment)
			}
		}
		parents, level = level, m.nodes[next:]
		for _, n := range level {
			met.include(n.rules)
		}
	}
	if m.paths.end(); !extension {
		return
	}
	next := len(m.nodes)
	for _, n := range parents {
		for stem := range stems(segments[len(segments)-1]) {
			m.nodes = n.children.find(m.nodes, stem)
		}
	}
	if len(m.nodes) > next {
		met = m.paths.begin()
		for _, n := range m.nodes {
			met.include(n.rules)
		}
		m.paths.end()
	}
}

// Param returns the segment that {name} in a rule's path stood for in the last Match, decoded and in lower case.
func (m *Matcher) Param(x *Index, rule int, name string) (string, bool) {
	for _, segments := range m.segmentations {
		for _, pattern := range x.paths.withParams[rule] {
			if i := slices.Index(pattern.params, name); i >= 0 && pattern.covers(segments) {
				return segments[i], true
			}
		}
	}
	return "", false
}
