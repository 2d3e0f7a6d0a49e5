package policyfile

import (
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

// Apply edits the draft as the file says; an object or a field that it leaves out stays as it is. With prune,
// each list that the file has also loses the objects that are not in it. After an error, which is a
// *sheet.Error or a *policy.ConflictError, the draft must be dropped.
func (f *File) Apply(d *policy.Draft, prune bool) error {
	if f.settings != nil {
		if _, err := put(*f.settings, d.Settings(), d.PutSettings); err != nil {
			return err
		}
	}
	tiers, err := putAll(f.tiers, func(e entry) (string, error) { return putTier(d, e) })
	if err != nil {
		return err
	}
	roster := sheet.NewRoster(d.Customers())
	customers, err := putAll(f.customers, func(e entry) (string, error) { return putCustomer(d, roster, e) })
	if err != nil {
		return err
	}
	if prune { // before the bindings, so that one which names a deleted customer is refused
		if err := deleteUnlisted(d.Customers(), func(c *policy.Customer) string { return c.ID }, customers, d.DeleteCustomer); err != nil {
			return err
		}
		if err := deleteUnlisted(d.Tiers(), func(t *policy.Tier) string { return t.ID }, tiers, d.DeleteTier); err != nil {
			return err
		}
	}
	bindings, err := putAll(f.bindings, func(e entry) (string, error) { return putBinding(d, e) })
	if err != nil {
		return err
	}
	if prune {
		if err := deleteUnlisted(d.Bindings(), func(b *policy.Binding) string { return b.ID }, bindings, d.DeleteBinding); err != nil {
			return err
		}
	}
	return applyRules(d, f.rules, prune)
}

// putAll returns the line of each id, or nil if the file has no such list.
func putAll(entries []entry, put func(entry) (id string, err error)) (map[string]int, error) {
	if entries == nil {
		return nil, nil
	}
	lines := make(map[string]int, len(entries))
	for _, e := range entries {
		id, err := put(e)
		if err != nil {
			return nil, err
		}
		if first, repeated := lines[id]; repeated {
			return nil, sheet.Errorf(e.line, "this repeats the item on line %d", first)
		}
		lines[id] = e.line
	}
	return lines, nil
}

func deleteUnlisted[T any](all iter.Seq[*T], idOf func(*T) string, listed map[string]int, remove func(id string) error) error {
	if listed == nil {
		return nil
	}
	for _, object := range slices.Collect(all) {
		if id := idOf(object); listed[id] == 0 {
			if err := remove(id); err != nil {
				return err
			}
		}
	}
	return nil
}

// put lays the entry's fields over the existing object, which may be nil, and saves the result.
func put[T any](e entry, existing *T, save func(T) (*T, error)) (*T, error) {
	var object T
	fill := e.fields.Create
	if existing != nil {
		object, fill = *existing, e.fields.Patch
	}
	if err := fill(&object); err != nil {
		return nil, e.locate(err)
	}
	saved, err := save(object)
	return saved, e.locate(err)
}

func (e entry) locate(err error) error {
	if err == nil {
		return nil
	}
	line := e.line
	if refused, ok := errors.AsType[policy.FieldErrors](err); ok {
		if err = refused[:1]; e.lines[refused[0].Field] > 0 {
			line = e.lines[refused[0].Field]
		}
	}
	return sheet.OnLine(line, err)
}

// text returns a field that is a string, or else "".
func (e entry) text(field string) string {
	var text string
	_ = json.Unmarshal(e.fields[field], &text) // put reports a wrong type
	return strings.TrimSpace(text)
}

func putTier(d *policy.Draft, e entry) (string, error) {
	id := e.text("id")
	if name := e.text("name"); id == "" && name != "" {
		id = policy.Slug(name)
	}
	existing, _ := d.Tier(id)
	_, err := put(e, existing, func(t policy.Tier) (*policy.Tier, error) {
		t.ID = id
		return d.PutTier(t)
	})
	return id, err
}

func putCustomer(d *policy.Draft, roster *sheet.Roster, e entry) (id string, err error) {
	if id = e.text("id"); id == "" {
		if id, err = roster.Find(e.line, e.text("name")); err != nil {
			return "", err
		}
	}
	existing, _ := d.Customer(id)
	saved, err := put(e, existing, func(c policy.Customer) (*policy.Customer, error) {
		c.ID = id
		return d.PutCustomer(c)
	})
	if err != nil {
		return "", err
	}
	return saved.ID, nil
}

// putBinding knows a binding by its prefix, since ids are random and differ between installations.
func putBinding(d *policy.Draft, e entry) (string, error) {
	existing, _ := d.Binding(e.text("id"))
	if prefix, err := identity.ParsePrefix(e.text("cidr")); err == nil && existing == nil {
		existing, _ = d.BindingFor(prefix)
	}
	saved, err := put(e, existing, func(b policy.Binding) (*policy.Binding, error) {
		if existing != nil {
			b.ID = existing.ID
		}
		return d.PutBinding(b)
	})
	if err != nil {
		return "", err
	}
	return saved.ID, nil
}
