package policyfile

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

// put lays the entry's fields over a base, which is nil for a new object, and saves the result.
func put[T any](e entry, base *T, save func(T) (*T, error)) (*T, error) {
	var object T
	fill := e.fields.Create
	if base != nil {
		object, fill = *base, e.fields.Patch
	}
	if err := fill(&object); err != nil {
		return nil, e.locate(err)
	}
	saved, err := save(object)
	return saved, e.locate(err)
}

// baseOf returns what an entry for a tier, a binding or a rule is laid over. A managing file describes those whole.
func baseOf[T any](a *applier, existing *T) *T {
	if a.manage {
		return nil
	}
	return existing
}

// withDefaults returns a copy of an object in which the named fields are those of defaults.
func withDefaults[T any](object, defaults *T, names []string) *T {
	result := new(*object)
	for field, value := range reflect.ValueOf(result).Elem().Fields() {
		if slices.Contains(names, policy.JSONName(field)) {
			value.Set(reflect.ValueOf(defaults).Elem().FieldByIndex(field.Index))
		}
	}
	return result
}

func (a *applier) putSettings(e entry) error {
	base, named := a.Settings(), slices.Sorted(maps.Keys(e.fields))
	if a.manage {
		base = withDefaults(base, policy.DefaultSettings(), slices.Concat(base.ManagedFields, named))
		base.ManagedFields = named
	} else if named == nil {
		return nil
	}
	_, err := put(e, base, a.PutSettings)
	return err
}

func (a *applier) putTier(e entry) (string, error) {
	id := e.text("id")
	if name := e.text("name"); id == "" && name != "" {
		id = policy.Slug(name)
	}
	existing, _ := a.Tier(id)
	_, err := put(e, baseOf(a, existing), func(t policy.Tier) (*policy.Tier, error) {
		if t.ID, t.Managed = id, a.manage; e.fields["name"] == nil {
			t.Name = cmp.Or(t.Name, id)
		}
		return a.PutTier(t)
	})
	return id, err
}

func (a *applier) putCustomer(index *sheet.CustomerIndex, e entry) (id string, err error) {
	if id = e.text("id"); id == "" {
		if id, err = index.Find(e.line, e.text("name")); err != nil {
			return "", err
		}
	}
	base, _ := a.Customer(id)
	if a.manage && base != nil {
		// A field that left the file is unset, but for those that a customer always has.
		base = withDefaults(base, &policy.Customer{ID: id, Name: base.Name, State: base.State}, base.ManagedFields)
	}
	saved, err := put(e, base, func(c policy.Customer) (*policy.Customer, error) {
		_, namesState := e.fields["state"]
		_, namesTime := e.fields["enforce_at"]
		// A schedule ends once it has been carried out, or when a managing file decides the state.
		if !namesState && c.State == policy.Enforcement || a.manage && namesState && !namesTime {
			c.EnforceAt = nil
		}
		c.ID, c.Managed, c.ManagedFields = id, a.manage, slices.Sorted(maps.Keys(e.fields))
		return a.PutCustomer(c)
	})
	if err != nil {
		return "", err
	}
	return saved.ID, nil
}

// putBinding knows a binding by its prefix, since ids are random and differ between installations.
func (a *applier) putBinding(e entry) (string, error) {
	var existing *policy.Binding
	if id := e.text("id"); id != "" {
		existing, _ = a.Binding(id)
	}
	if prefix, err := identity.ParsePrefix(e.text("cidr")); err == nil && existing == nil {
		existing, _ = a.BindingFor(prefix)
	}
	saved, err := put(e, baseOf(a, existing), func(b policy.Binding) (*policy.Binding, error) {
		if b.Managed = a.manage; existing != nil {
			b.ID = existing.ID
		}
		return a.PutBinding(b)
	})
	if err != nil {
		return "", err
	}
	return saved.ID, nil
}
