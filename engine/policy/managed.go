package policy

import (
	"reflect"
	"slices"
)

// What the file of `serve --policy` names is marked as managed, and only a draft of that file may change it. A tier,
// a binding or a rule is managed whole. The settings and a customer list the fields that are.

// AsPolicyFile lets the draft change what the policy file manages, and take the marks that its objects carry.
// Any other draft keeps the marks as they are.
func (d *Draft) AsPolicyFile() { d.policyFile = true }

// Manages reports whether the policy file sets a field of the customer, given by its name in JSON.
func (c *Customer) Manages(field string) bool { return slices.Contains(c.ManagedFields, field) }

// managedObject is a pointer to a tier, a binding or a rule.
type managedObject[T any] interface {
	*T
	managedMark() *bool
}

func (t *Tier) managedMark() *bool    { return &t.Managed }
func (b *Binding) managedMark() *bool { return &b.Managed }
func (r *Rule) managedMark() *bool    { return &r.Managed }

// guardObject refuses to change a managed object. before is nil for a new object, and after for a deleted one.
func guardObject[T any, P managedObject[T]](d *Draft, kind Kind, name string, before, after P) error {
	if d.policyFile {
		return nil
	}
	managed := before != nil && *before.managedMark()
	if after != nil {
		*after.managedMark() = managed
	}
	if managed && !reflect.DeepEqual(before, after) {
		return managedError("", string(kind)+" "+name)
	}
	return nil
}

// guardFields refuses to change the managed fields of the settings or of a customer, and copies before's list of them.
func guardFields[T any](d *Draft, what string, before, after *T, managed []string, marks *[]string) error {
	if d.policyFile {
		return nil
	}
	if *marks = managed; len(managed) == 0 {
		return nil
	}
	for field, value := range reflect.ValueOf(before).Elem().Fields() {
		changed := reflect.ValueOf(after).Elem().FieldByIndex(field.Index)
		if name := JSONName(field); slices.Contains(managed, name) && !reflect.DeepEqual(value.Interface(), changed.Interface()) {
			return managedError(name, what+" "+name)
		}
	}
	return nil
}

func (d *Draft) guardCustomer(before, after *Customer) error {
	if !d.policyFile {
		after.Managed = before.Managed
	}
	compared := *before
	if after.State == Enforcement {
		compared.EnforceAt = nil // a schedule that the file set ends when it is carried out
	}
	if err := guardFields(d, "customer "+after.ID+"'s", &compared, after, before.ManagedFields, &after.ManagedFields); err != nil {
		return err
	}
	if after.EnforceAt != nil && after.Manages("state") {
		return Invalid("enforce_at", "cannot be set, since the policy file (serve --policy) sets this customer's state")
	}
	return nil
}

func managedError(field, what string) error {
	return Conflict(field, "%s is set by the policy file (serve --policy) and is read-only here; change it in that file", what)
}
