package addresses

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/engine/policy"
)

// A claim is a prefix, once, with the id of the customer that the file gives it to.
type claim struct {
	*Entry
	customer string
}

type binder struct {
	draft   *policy.Draft
	roster  *sheet.Roster
	owner   string            // of every entry, if set
	ids     map[string]string // by the name as written
	claims  []claim
	claimed map[netip.Prefix]claim
	report  BindingsReport
}

// Bind gives the prefixes to one customer, with the file's names as notes, or, if customer is empty, to the
// customers that the file names, which it creates as needed. With replace, those customers lose their other
// bindings. After an error the draft must be dropped.
func (l *List) Bind(draft *policy.Draft, customer string, replace bool) (BindingsReport, error) {
	b := binder{
		draft: draft, roster: sheet.NewRoster(draft.Customers()),
		ids: map[string]string{}, claimed: make(map[netip.Prefix]claim, len(l.Entries)),
		report: BindingsReport{
			AddedBindings: []ImportedBinding{}, RemovedBindings: []RemovedBinding{}, NestedBindings: []NestedBinding{},
			NewCustomers: []CreatedCustomer{}, Titles: append([]Title{}, l.Titles...),
		},
	}
	if customer != "" {
		var err error
		if b.owner, err = b.roster.Find(0, customer); err != nil {
			return b.report, err
		}
		if b.owner == "" {
			return b.report, sheet.Errorf(0, "customer: there is no customer %s; create it first", sheet.Quote(customer))
		}
	}
	for i := range l.Entries {
		if err := b.claim(&l.Entries[i]); err != nil {
			return b.report, err
		}
	}
	if replace {
		if err := b.removeUnclaimed(); err != nil {
			return b.report, err
		}
	}
	err := b.addClaimed()
	return b.report, err
}

func (b *binder) claim(entry *Entry) error {
	customer, err := b.customerOf(entry)
	if err != nil {
		return err
	}
	switch earlier, repeated := b.claimed[entry.Prefix]; {
	case !repeated:
		b.claimed[entry.Prefix] = claim{entry, customer}
		b.claims = append(b.claims, claim{entry, customer})
	case earlier.customer == customer:
		b.report.Duplicates++
	default:
		return sheet.OnLine(entry.Line, policy.Conflict("", "%s is given to %s here, and to %s on line %d",
			entry.Prefix, sheet.Quote(entry.Name), sheet.Quote(earlier.Name), earlier.Line))
	}
	return nil
}

func (b *binder) customerOf(entry *Entry) (string, error) {
	if b.owner != "" {
		return b.owner, nil
	}
	if id, known := b.ids[entry.Name]; known {
		return id, nil
	}
	if entry.Name == "" || entry.Name == "#N/A" {
		return "", sheet.Errorf(entry.Line, "%s has no customer; choose one for the whole file (customer=), or name it in a column headed customer", entry.Prefix)
	}
	id, err := b.roster.Find(entry.Line, entry.Name)
	if err != nil {
		return "", err
	}
	if id == "" {
		name := strings.Join(strings.Fields(entry.Name), " ")
		created, err := b.draft.PutCustomer(policy.Customer{ID: b.draft.FreeCustomerID(name), Name: name})
		if err != nil {
			return "", sheet.OnLine(entry.Line, err)
		}
		id = created.ID
		b.roster.Add(created)
		tally(&b.report.CustomersCreated, &b.report.NewCustomers, CreatedCustomer{id, name})
	}
	b.ids[entry.Name] = id
	return id, nil
}

func (b *binder) removeUnclaimed() error {
	customers := []string{b.owner}
	if b.owner == "" {
		customers = slices.Compact(slices.Sorted(maps.Values(b.ids)))
	}
	for _, customer := range customers {
		for _, binding := range slices.Collect(b.draft.BindingsOf(customer)) {
			if b.claimed[binding.Prefix()].customer == customer {
				continue
			}
			if err := b.draft.DeleteBinding(binding.ID); err != nil {
				return err
			}
			tally(&b.report.Removed, &b.report.RemovedBindings, RemovedBinding{binding.CIDR, customer})
		}
	}
	return nil
}

func (b *binder) addClaimed() error {
	var added []claim
	for _, c := range b.claims {
		if existing, ok := b.draft.BindingFor(c.Prefix); ok && existing.Customer == c.customer {
			b.report.Unchanged++
			continue
		}
		binding := b.binding(c)
		if _, err := b.draft.PutBinding(policy.Binding{CIDR: binding.CIDR, Customer: binding.Customer, Note: binding.Note}); err != nil {
			return sheet.OnLine(c.Line, err)
		}
		added = append(added, c)
		tally(&b.report.Added, &b.report.AddedBindings, binding)
	}
	for _, c := range added { // only now, since the wider prefix may come later in the file
		outer, ok := b.draft.BindingOver(netip.PrefixFrom(c.Prefix.Addr(), c.Prefix.Bits()-1).Masked())
		if ok && outer.Customer != c.customer {
			other, _ := b.draft.Customer(outer.Customer)
			tally(&b.report.Nested, &b.report.NestedBindings, NestedBinding{b.binding(c), outer.CIDR, other.ID, other.Name})
		}
	}
	return nil
}

func (b *binder) binding(c claim) ImportedBinding {
	note := c.Note
	if b.owner != "" && c.Name != "" {
		note = strings.TrimSuffix(c.Name+": "+c.Note, ": ")
	}
	return ImportedBinding{Line: c.Line, CIDR: c.Prefix.String(), Customer: c.customer, Note: note}
}
