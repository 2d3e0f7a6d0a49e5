package tables

import (
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/internal/codec"
)

// Packed is one record that holds many named values: one for each customer of a group, or for each day of a month.
// As records of their own, they would spend much of the file on keys and half-empty pages.
type Packed struct {
	fields  []field // by name
	changed bool
}

type field struct{ name, value []byte }

type packedKey struct {
	table usage.Table
	key   string
}

// Packed returns a packed record, which is empty if there is none. The transaction keeps it in memory, and stores
// any changes when it ends.
func (tx *Tx) Packed(table usage.Table, key []byte) (*Packed, error) {
	if p := tx.packed[packedKey{table, string(key)}]; p != nil {
		return p, nil
	}
	data, err := tx.Get(table, key)
	if err != nil {
		return nil, err
	}
	p, r := &Packed{}, codec.Reader{Data: data}
	for r.More() {
		p.fields = append(p.fields, field{name: r.Bytes(), value: r.Bytes()})
	}
	if r.Err != nil {
		return nil, r.Err
	}
	tx.packed[packedKey{table, string(key)}] = p
	return p, nil
}

func (p *Packed) find(name string) (at int, found bool) {
	at = sort.Search(len(p.fields), func(i int) bool { return string(p.fields[i].name) >= name })
	return at, at < len(p.fields) && string(p.fields[at].name) == name
}

// Get returns nothing for a name that has no value.
func (p *Packed) Get(name string) []byte {
	if at, found := p.find(name); found {
		return p.fields[at].value
	}
	return nil
}

// Set keeps value without copying it. An empty one removes the name.
func (p *Packed) Set(name string, value []byte) {
	at, found := p.find(name)
	if !found && len(value) == 0 {
		return
	}
	if !found {
		p.fields = slices.Insert(p.fields, at, field{name: []byte(name)})
	}
	p.fields[at].value, p.changed = value, true
}

// All yields the names and values in order.
func (p *Packed) All() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, f := range p.fields {
			if len(f.value) > 0 && !yield(string(f.name), f.value) {
				return
			}
		}
	}
}

// Clear removes every value, and reports whether there were any.
func (p *Packed) Clear() bool {
	if len(p.fields) == 0 {
		return false
	}
	p.fields, p.changed = nil, true
	return true
}

// SavePacked writes the packed records that have changed, and forgets all. A long transaction calls it between
// steps to bound its memory.
func (tx *Tx) SavePacked() error {
	var data []byte
	for _, at := range slices.SortedFunc(maps.Keys(tx.packed), func(x, y packedKey) int { return strings.Compare(x.key, y.key) }) {
		p := tx.packed[at]
		if !p.changed {
			continue
		}
		data = data[:0]
		for _, f := range p.fields {
			if len(f.value) > 0 {
				data = codec.AppendBytes(codec.AppendBytes(data, f.name), f.value)
			}
		}
		var err error
		if len(data) == 0 {
			err = tx.Delete(at.table, []byte(at.key))
		} else {
			err = tx.Put(at.table, []byte(at.key), data)
		}
		if err != nil {
			return err
		}
	}
	clear(tx.packed)
	return nil
}
