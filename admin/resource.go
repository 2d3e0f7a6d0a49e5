package admin

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/engine/policy"
)

// resource serves one kind of policy object: T as it is stored, and V as callers see it.
type resource[T, V any] struct {
	*Server
	kind   policy.Kind
	get    func(objects, string) (*T, bool)
	put    func(*policy.Draft, T) (*T, error)
	remove func(*policy.Draft, string) error
	view   func(*T) V
	// readOnly lists the fields of V, besides id, that a PATCH cannot change.
	readOnly []string
	// ignored lists those that change by themselves, so that a PATCH may send them back with any value.
	ignored []string
}

// objects is a Policy or a Draft.
type objects interface {
	Tier(id string) (*policy.Tier, bool)
	Customer(id string) (*policy.Customer, bool)
	Binding(id string) (*policy.Binding, bool)
	Token(id string) (*policy.Token, bool)
	Rule(id string) (*policy.Rule, bool)
}

// ObjectPath is the {id} of a path.
type ObjectPath struct {
	ID string `path:"id"`
}

// serveCreate registers POST on the collection.
func (r resource[T, V]) serveCreate() {
	op := creating(operation(neededToChange(r.kind), "create-"+string(r.kind), fmt.Sprintf("POST /%ss", r.kind), "Create a "+string(r.kind)))
	editRoute[T](r.Server, op, func(ctx context.Context, in *EditRequest) (*tagged[V], error) {
		return r.answer(r.create(ctx, in, func(*T) {}))
	})
}

// serveObjects registers GET, PATCH and DELETE on one object.
func (r resource[T, V]) serveObjects() {
	kind, path := string(r.kind), fmt.Sprintf(" /%ss/{id}", r.kind)
	route(r.Server, operation(auth.Read|neededToChange(r.kind), "get-"+kind, "GET"+path, "Read a "+kind), func(_ context.Context, in *ObjectPath) (*tagged[V], error) {
		return r.answer(r.find(r.policy.Current(), in.ID, Precondition{}))
	})
	r.serveEdits()
}

// serveEdits registers PATCH and DELETE on one object.
func (r resource[T, V]) serveEdits() {
	kind, path := string(r.kind), fmt.Sprintf(" /%ss/{id}", r.kind)
	editRoute[T](r.Server, operation(neededToChange(r.kind), "update-"+kind, "PATCH"+path, "Change the given fields of a "+kind), r.patch)
	route(r.Server, operation(neededToChange(r.kind), "delete-"+kind, "DELETE"+path, "Delete a "+kind), r.delete)
}

// create makes an object from a request, and lets complete fill in what the server chooses.
func (r resource[T, V]) create(ctx context.Context, in *EditRequest, complete func(*T)) (*T, error) {
	fields, err := in.fields()
	if err != nil {
		return nil, err
	}
	var object T
	if err := fields.Create(&object); err != nil {
		return nil, err
	}
	complete(&object)
	var id string
	_ = json.Unmarshal(fields["id"], &id) // absent, or a string that Create has accepted
	return edit(ctx, r.Server, in.Force, func(d *policy.Draft) (*T, error) {
		if _, taken := r.get(d, id); taken {
			return nil, policy.Conflict("id", "%s %q already exists", r.kind, id)
		}
		return r.put(d, object)
	})
}

func (r resource[T, V]) patch(ctx context.Context, in *struct {
	ObjectPath
	Precondition
	EditRequest
}) (*tagged[V], error) {
	fields, err := in.fields()
	if err != nil {
		return nil, err
	}
	// A view may ask Redis or the database, so it is made before the store's lock is taken.
	current, err := r.find(r.policy.Current(), in.ID, in.Precondition)
	if err != nil {
		return nil, err
	}
	for _, name := range r.ignored {
		delete(fields, name)
	}
	if err := dropReadOnly(fields, r.view(current), append([]string{"id"}, r.readOnly...)...); err != nil {
		return nil, err
	}
	return r.answer(edit(ctx, r.Server, in.Force, func(d *policy.Draft) (*T, error) {
		before, err := r.find(d, in.ID, in.Precondition)
		if err != nil {
			return nil, err
		}
		after := *before
		if err := fields.Patch(&after); err != nil {
			return nil, err
		}
		return r.put(d, after)
	}))
}

func (r resource[T, V]) delete(ctx context.Context, in *struct {
	ObjectPath
	Precondition
}) (*none, error) {
	return edit(ctx, r.Server, false, func(d *policy.Draft) (*none, error) {
		if _, err := r.find(d, in.ID, in.Precondition); err != nil {
			return nil, err
		}
		return nil, r.remove(d, in.ID)
	})
}

func (r resource[T, V]) find(in objects, id string, precondition Precondition) (*T, error) {
	object, ok := r.get(in, id)
	if !ok {
		return nil, &policy.NotFoundError{Kind: r.kind, ID: id}
	}
	return object, precondition.check(object)
}

func (r resource[T, V]) answer(object *T, err error) (*tagged[V], error) {
	if err != nil {
		return nil, err
	}
	return &tagged[V]{etagOf(object), r.view(object)}, nil
}

// list answers with a page of items, which are sorted by key.
func (r resource[T, V]) list(q PageQuery, items []*T, key func(*T) string) (*reply[countedPage[V]], error) {
	page, err := paginate(q, items, key, false)
	return show(page, r.view), err
}

// edit commits one edit in the caller's name, and returns the object that it made.
func edit[T any](ctx context.Context, s *Server, force bool, change func(*policy.Draft) (*T, error)) (object *T, err error) {
	_, err = s.policy.Update(actor(ctx), withinScopes(ctx, func(d *policy.Draft) error {
		if force {
			d.Force()
		}
		object, err = change(d)
		return err
	}))
	return object, err
}
