package rules

import (
	"slices"
	"strings"
)

// glob is a text with wildcards, held as the literal pieces around them. It has at least one piece.
type glob []string

func (g glob) matches(text string) bool {
	if len(g) == 1 {
		return text == g[0]
	}
	text, ok := strings.CutPrefix(text, g[0])
	for _, piece := range g[1 : len(g)-1] {
		if ok {
			_, text, ok = strings.Cut(text, piece)
		}
	}
	return ok && strings.HasSuffix(text, g[len(g)-1])
}

// globMap holds a value for each of many globs, and finds those that match a text without trying them all: a glob is
// filed under its prefix or its suffix, whichever is longer. The zero globMap is empty.
type globMap[V any] struct {
	literals           map[string]*V
	prefixes, suffixes affixMap[V]
}

type affixMap[V any] struct {
	lengths []int // of the keys
	entries map[string][]*globEntry[V]
}

type globEntry[V any] struct {
	glob  glob
	value V
}

// at returns the value of exactly that glob, which starts as zero.
func (m *globMap[V]) at(g glob) *V {
	if prefix, suffix := g[0], g[len(g)-1]; len(suffix) > len(prefix) {
		return m.suffixes.at(suffix, g)
	} else if len(g) > 1 {
		return m.prefixes.at(prefix, g)
	}
	if m.literals == nil {
		m.literals = map[string]*V{}
	}
	if m.literals[g[0]] == nil {
		m.literals[g[0]] = new(V)
	}
	return m.literals[g[0]]
}

func (m *affixMap[V]) at(affix string, g glob) *V {
	for _, entry := range m.entries[affix] {
		if slices.Equal(entry.glob, g) {
			return &entry.value
		}
	}
	if m.entries == nil {
		m.entries = map[string][]*globEntry[V]{}
	}
	if !slices.Contains(m.lengths, len(affix)) {
		m.lengths = append(m.lengths, len(affix))
	}
	entry := &globEntry[V]{glob: g}
	m.entries[affix] = append(m.entries[affix], entry)
	return &entry.value
}

// find appends the values of the globs that match text.
func (m *globMap[V]) find(found []*V, text string) []*V {
	if value := m.literals[text]; value != nil {
		found = append(found, value)
	}
	for _, n := range m.prefixes.lengths {
		if n <= len(text) {
			found = m.prefixes.find(found, text[:n], text)
		}
	}
	for _, n := range m.suffixes.lengths {
		if n <= len(text) {
			found = m.suffixes.find(found, text[len(text)-n:], text)
		}
	}
	return found
}

func (m *affixMap[V]) find(found []*V, affix, text string) []*V {
	for _, entry := range m.entries[affix] {
		if entry.glob.matches(text) {
			found = append(found, &entry.value)
		}
	}
	return found
}
