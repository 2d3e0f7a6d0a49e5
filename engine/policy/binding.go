package policy

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/limiterd/limiterd/engine/identity"
)

// Binding says that an address range belongs to a customer.
type Binding struct {
	ID       string `json:"id" doc:"Generated unless given"`
	CIDR     string `json:"cidr" required:"true" doc:"A prefix or a bare address; host bits are masked"`
	Customer string `json:"customer" required:"true" doc:"A customer's id"`
	Note     string `json:"note"`
	Managed  bool   `json:"managed,omitempty" readOnly:"true" doc:"The policy file (serve --policy) names it, so it cannot be changed or deleted here"`
}

// Prefix returns the CIDR of a binding that came from a Policy or a Draft.
func (b *Binding) Prefix() netip.Prefix { return netip.MustParsePrefix(b.CIDR) }

// SortKey orders bindings by customer, then by family, address and length.
func (b *Binding) SortKey() string {
	prefix := b.Prefix()
	addr := prefix.Addr().As16()
	return b.Customer + string([]byte{0, byte(prefix.Addr().BitLen())}) + string(addr[:]) + string([]byte{byte(prefix.Bits())})
}

// PutBinding creates or replaces a binding.
func (d *Draft) PutBinding(b Binding) (*Binding, error) {
	before, exists := d.Binding(b.ID)
	var v validation
	v.identify(&b.ID)
	prefix, err := identity.ParsePrefix(strings.TrimSpace(b.CIDR))
	b.CIDR = prefix.String()
	switch {
	case err != nil:
		v.fail("cidr", "%v", err)
	case widerThan(prefix, 8, 16) && !d.forced && (!exists || before.CIDR != b.CIDR):
		v.fail("cidr", "%s is wider than /8 (IPv6: /16), and would take many callers out of the anonymous limit; if you mean it, use force=true", prefix)
	}
	if owner, ok := d.Customer(b.Customer); ok {
		b.Customer = owner.ID // shares its memory
	} else {
		v.fail("customer", "%v", &NotFoundError{KindCustomer, b.Customer})
	}
	v.text("note", b.Note, maxNote)
	if err := v.err(); err != nil {
		return nil, err
	}
	if other, taken := d.BindingFor(prefix); taken && other.ID != b.ID {
		owner, _ := d.Customer(other.Customer)
		return nil, Conflict("cidr", "%s already belongs to customer %q (%s), as binding %s", prefix, owner.ID, owner.Name, other.ID)
	}
	if err := guardObject(d, KindBinding, cmp.Or(before, &b).CIDR, before, &b); err != nil {
		return nil, err
	}
	if exists && *before == b {
		return before, nil // a file of a million bindings that are already there then costs no memory
	}
	if exists {
		d.unindexBinding(before)
	}
	d.bindings.Set(&b)
	d.owned.Set(ownedEntry(&b, prefix))
	d.routes.Insert(prefix, &b)
	record(d, KindBinding, b.ID, before, &b)
	return &b, nil
}

// DeleteBinding deletes a binding.
func (d *Draft) DeleteBinding(id string) error {
	b, ok := d.Binding(id)
	if !ok {
		return &NotFoundError{KindBinding, id}
	}
	if err := guardObject(d, KindBinding, b.CIDR, b, nil); err != nil {
		return err
	}
	d.dropBinding(b)
	return nil
}

func (d *Draft) dropBinding(b *Binding) {
	d.unindexBinding(b)
	record(d, KindBinding, b.ID, b, nil)
}

func (d *Draft) unindexBinding(b *Binding) {
	prefix := b.Prefix()
	d.bindings.Delete(b)
	d.owned.Delete(ownedEntry(b, prefix))
	d.routes.Delete(prefix)
}
