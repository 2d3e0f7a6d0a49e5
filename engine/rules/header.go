package rules

import (
	"maps"
	"slices"
	"strings"
)

// Header is one header of a request. Its name may be in any case, and may repeat.
type Header struct{ Name, Value string }

// HeaderValue returns the first value of a header.
func HeaderValue(headers []Header, name string) (string, bool) {
	for _, header := range headers {
		if sameName(header.Name, name) {
			return strings.TrimSpace(header.Value), true
		}
	}
	return "", false
}

// headerIndex holds the rules' conditions on headers.
type headerIndex struct {
	slots  map[string]int     // numbers the names, which are in lower case
	values []globMap[ruleSet] // by slot; each rule is under the first header that it names
	others map[int][]headerCondition
}

type headerCondition struct {
	slot  int
	value glob
}

func (x *headerIndex) add(headers map[string]string, rule int) {
	for i, name := range slices.Sorted(maps.Keys(headers)) {
		slot, known := x.slots[strings.ToLower(name)]
		if !known {
			slot, x.values = len(x.values), append(x.values, globMap[ruleSet]{})
			x.slots[strings.ToLower(name)] = slot
		}
		if value := glob(strings.Split(headers[name], "*")); i == 0 {
			x.values[slot].at(value).add(rule)
		} else {
			x.others[rule] = append(x.others[rule], headerCondition{slot, value})
		}
	}
}

// A server takes the first or the last value of a header that is repeated, or joins them all with commas.
const (
	firstValue = iota
	lastValue
	joinedValues
	headerReadings
)

// sentHeader is a header that the request has and a rule names.
type sentHeader struct {
	slot     int
	name     string
	values   [headerReadings]string
	repeated bool
}

// readHeaders finds the rules whose headers the request has, in each reading of those that it repeats.
func (m *Matcher) readHeaders(x *Index, headers []Header) {
	if m.headers.reset(x, byHeader) {
		return
	}
	readings := m.collectHeaders(x, headers)
	for reading := range readings {
		met := m.headers.begin()
		for _, sent := range m.sent {
			m.sets = x.headers.values[sent.slot].find(m.sets[:0], sent.values[reading])
			for _, set := range m.sets {
				for rule := range set.all {
					if m.hasHeaders(x.headers.others[rule], reading) {
						met.set(rule)
					}
				}
			}
		}
		m.headers.end()
	}
}

// collectHeaders fills m.sent, and returns how many readings of it may differ.
func (m *Matcher) collectHeaders(x *Index, headers []Header) (readings int) {
	m.sent, readings = m.sent[:0], 1
	for _, header := range headers {
		slot, named := x.headers.slots[m.lower(header.Name)]
		if !named {
			continue
		}
		value := strings.TrimSpace(header.Value)
		if sent := m.sentAt(slot); sent != nil {
			sent.values[lastValue], sent.repeated, readings = value, true, headerReadings
		} else {
			m.sent = append(m.sent, sentHeader{slot: slot, name: header.Name, values: [...]string{value, value, value}})
		}
	}
	for i := range m.sent {
		if m.sent[i].repeated {
			m.sent[i].values[joinedValues] = m.join(headers, m.sent[i].name)
		}
	}
	return readings
}

func (m *Matcher) join(headers []Header, name string) string {
	start := len(m.bytes)
	for _, header := range headers {
		if sameName(header.Name, name) {
			m.bytes = append(append(m.bytes, ", "...), strings.TrimSpace(header.Value)...)
		}
	}
	return strings.TrimPrefix(m.since(start), ", ")
}

func (m *Matcher) sentAt(slot int) *sentHeader {
	for i := range m.sent {
		if m.sent[i].slot == slot {
			return &m.sent[i]
		}
	}
	return nil
}

func (m *Matcher) hasHeaders(conditions []headerCondition, reading int) bool {
	for _, c := range conditions {
		if sent := m.sentAt(c.slot); sent == nil || !c.value.matches(sent.values[reading]) {
			return false
		}
	}
	return true
}
