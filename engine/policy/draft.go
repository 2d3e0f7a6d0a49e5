package policy

import (
	"reflect"
	"slices"
	"time"
)

// Kind names a kind of object.
type Kind string

// The kinds of object in a policy.
const (
	KindSettings Kind = "settings"
	KindTier     Kind = "tier"
	KindCustomer Kind = "customer"
	KindBinding  Kind = "binding"
	KindToken    Kind = "token"
	KindRule     Kind = "rule"
)

// Change is the net effect of a draft on one object. Before and After are
// pointers such as *Tier; Before is nil for a new object and After for a deleted one.
type Change struct {
	Kind          Kind
	ID            string // empty for the settings
	Before, After any
	Shifted       bool      // a rule that only moved to make room for another, or to close its gap
	Remains       *Customer // what is kept of a deleted customer
}

// Action is "create", "update" or "delete".
func (c Change) Action() string {
	switch {
	case c.Before == nil:
		return "create"
	case c.After == nil:
		return "delete"
	}
	return "update"
}

func (c Change) isNothing() bool { return reflect.DeepEqual(c.Before, c.After) }

// Draft is a policy being edited, by one goroutine. Its readers see the edits so far.
//
// Each Put creates an object or replaces the one with its id, and returns it in
// canonical form; with no id it always creates. An edit is validated at once,
// so put tiers before their customers, and customers before what names them. A
// refused edit gives FieldErrors, a *ConflictError or a *NotFoundError, and
// leaves the draft as it was.
type Draft struct {
	catalog
	base       *Policy
	routes     routeDraft
	now        time.Time
	forced     bool
	policyFile bool
	changes    []Change
	changed    map[objectKey]int // index in changes
}

type objectKey struct {
	kind Kind
	id   string
}

// Edit starts a draft of the next version. Dropping a draft discards it.
func (p *Policy) Edit() *Draft { return p.EditAt(time.Now()) }

// EditAt is Edit at a given time, which dates new tokens and deleted customers.
func (p *Policy) EditAt(now time.Time) *Draft {
	d := &Draft{catalog: p.catalog, base: p, now: now, routes: p.routes.edit(), changed: map[objectKey]int{}}
	d.prefixes = d.routes
	d.detach()
	return d
}

// timestamp is the draft's time as objects record it.
func (d *Draft) timestamp() *time.Time { return new(d.now.UTC().Truncate(time.Second)) }

// Force lets the draft take bindings and trusted proxies wide enough to be a likely mistake.
func (d *Draft) Force() { d.forced = true }

// Changes is what has changed so far, in the order of editing.
func (d *Draft) Changes() []Change {
	return slices.DeleteFunc(slices.Clone(d.changes), Change.isNothing)
}

// Finish ends the draft, and returns the new policy with what changed. If nothing did, the policy is the one that
// the draft started from.
func (d *Draft) Finish() (*Policy, []Change) {
	changes := slices.DeleteFunc(d.changes, Change.isNothing) // in place, since there may be a million
	d.changes, d.changed = nil, nil
	if len(changes) == 0 {
		return d.base, nil
	}
	return d.policyAt(d.base.revision + 1), changes
}

func (d *Draft) policyAt(revision uint64) *Policy {
	p := &Policy{catalog: d.catalog, revision: revision, routes: d.routes.finish()}
	p.prefixes = p.routes
	return p
}

// record notes an edit, folding it into any earlier one of the same object.
func record[T any](d *Draft, kind Kind, id string, before, after *T) *Change {
	i, ok := d.changed[objectKey{kind, id}]
	if !ok {
		i = len(d.changes)
		d.changed[objectKey{kind, id}] = i
		d.changes = append(d.changes, Change{Kind: kind, ID: id, Before: orNil(before)})
	}
	c := &d.changes[i]
	c.After, c.Shifted = orNil(after), false
	return c
}

// orNil keeps a nil pointer from becoming an interface that is not nil.
func orNil[T any](p *T) any {
	if p == nil {
		return nil
	}
	return p
}
