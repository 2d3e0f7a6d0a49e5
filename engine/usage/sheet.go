package usage

import (
	"maps"
	"slices"
	"sort"
	"strings"
)

// sheet is a record that holds named values: one for each customer of a group, or for each day of a month. As
// records of their own they would spend much of the file on keys and half-empty pages.
type sheet struct {
	cells   []cell // by name
	changed bool
}

type cell struct{ name, value []byte }

type sheetKey struct {
	table Table
	key   string
}

func (b *book) sheet(table Table, key []byte) (*sheet, error) {
	if s := b.sheets[sheetKey{table, string(key)}]; s != nil {
		return s, nil
	}
	data, err := b.tx.Get(table, key)
	if err != nil {
		return nil, err
	}
	s, r := &sheet{}, reader{data: data}
	for r.more() {
		s.cells = append(s.cells, cell{name: r.bytes(), value: r.bytes()})
	}
	if r.err != nil {
		return nil, r.err
	}
	b.sheets[sheetKey{table, string(key)}] = s
	return s, nil
}

func (s *sheet) find(name string) (at int, found bool) {
	at = sort.Search(len(s.cells), func(i int) bool { return string(s.cells[i].name) >= name })
	return at, at < len(s.cells) && string(s.cells[at].name) == name
}

func (s *sheet) get(name string) []byte {
	if at, found := s.find(name); found {
		return s.cells[at].value
	}
	return nil
}

// set takes an empty value to mean none.
func (s *sheet) set(name string, value []byte) {
	at, found := s.find(name)
	if !found {
		s.cells = slices.Insert(s.cells, at, cell{name: []byte(name)})
	}
	s.cells[at].value, s.changed = value, true
}

func (s *sheet) clear() {
	if len(s.cells) > 0 {
		s.cells, s.changed = nil, true
	}
}

// saveSheets writes the sheets that changed, and forgets all.
func (b *book) saveSheets() error {
	var data []byte
	for _, at := range slices.SortedFunc(maps.Keys(b.sheets), func(x, y sheetKey) int { return strings.Compare(x.key, y.key) }) {
		s := b.sheets[at]
		if !s.changed {
			continue
		}
		b.pacer.Pause()
		data = data[:0]
		for _, c := range s.cells {
			if len(c.value) > 0 {
				data = appendBytes(appendBytes(data, c.name), c.value)
			}
		}
		var err error
		if len(data) == 0 {
			err = b.delete(at.table, []byte(at.key))
		} else {
			err = b.put(at.table, []byte(at.key), data)
		}
		if err != nil {
			return err
		}
	}
	clear(b.sheets)
	return nil
}
