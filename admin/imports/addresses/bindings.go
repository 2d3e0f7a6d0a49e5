package addresses

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/engine/policy"
)

type binder struct {
	draft   *policy.Draft
	entries []Entry
	owner   string   // of every entry, if set
	ids     []string // of each entry's customer; empty for an entry that repeats another
	report  BindingsReport
}

// Bind gives the prefixes to one customer, with the file's names as notes, or, if customer is empty, to the
// customers that the file names, which it creates as needed. With replace, those customers lose their other
// bindings. After an error the draft must be dropped.
func (l *List) Bind(draft *policy.Draft, customer string, replace bool) (BindingsReport, error) {
	b := binder{draft: draft, entries: l.Entries, report: BindingsReport{
		Reading: l.Reading, AddedBindings: []ImportedBinding{}, RemovedBindings: []RemovedBinding{},
		NestedBindings: []NestedBinding{}, NewCustomers: []CreatedCustomer{},
	}}
	err := b.findCustomers(customer)
	if err == nil {
		err = b.dropRepeats(l.byPrefix)
	}
	if err == nil && replace {
		err = b.removeOthers(l.byPrefix)
	}
	if err == nil {
		err = b.add()
	}
	return b.report, err
}

func (b *binder) findCustomers(owner string) (err error) {
	customers := newCustomers(b.draft, &b.report)
	if owner != "" {
		if b.owner, err = customers.index.Find(0, owner); err == nil && b.owner == "" {
			err = &sheet.Error{Cause: "customer: there is no customer " + sheet.Quote(owner) + "; create it first", Option: "customer"}
		}
	}
	b.ids = make([]string, len(b.entries))
	for i := 0; i < len(b.entries) && err == nil; i++ {
		if b.ids[i] = b.owner; b.owner == "" {
			b.ids[i], err = customers.named(&b.entries[i])
		} else {
			err = customers.describe(b.owner, &b.entries[i])
		}
	}
	return err
}

func (b *binder) dropRepeats(byPrefix []int32) error {
	first := byPrefix[0]
	for _, i := range byPrefix[1:] {
		switch entry, earlier := &b.entries[i], &b.entries[first]; {
		case entry.Prefix != earlier.Prefix:
			first = i
		case b.ids[i] == b.ids[first]:
			b.ids[i] = ""
			b.report.Duplicates++
		default:
			return sheet.OnLine(entry.Line, policy.Conflict("", "%s is given to %s here, and to %s on line %d",
				entry.Prefix, sheet.Quote(entry.Name), sheet.Quote(earlier.Name), earlier.Line))
		}
	}
	return nil
}

// removeOthers deletes the bindings of the file's customers that the file does not give them.
func (b *binder) removeOthers(byPrefix []int32) error {
	customers := map[string]bool{}
	for _, id := range b.ids {
		customers[id] = true
	}
	delete(customers, "")
	for _, customer := range slices.Sorted(maps.Keys(customers)) {
		for _, binding := range slices.Collect(b.draft.BindingsOf(customer)) {
			at, found := slices.BinarySearchFunc(byPrefix, binding.Prefix(), func(i int32, p netip.Prefix) int { return b.entries[i].Prefix.Compare(p) })
			if found && b.ids[byPrefix[at]] == customer {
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

func (b *binder) add() error {
	var added []int32
	for i, id := range b.ids {
		if id == "" {
			continue
		}
		if existing, ok := b.draft.BindingFor(b.entries[i].Prefix); ok && existing.Customer == id {
			b.report.Unchanged++
			continue
		}
		binding := b.binding(i)
		if _, err := b.draft.PutBinding(policy.Binding{CIDR: binding.CIDR, Customer: id, Note: binding.Note}); err != nil {
			return sheet.OnLine(binding.Line, err)
		}
		added = append(added, int32(i))
		tally(&b.report.Added, &b.report.AddedBindings, binding)
	}
	for _, i := range added { // only now, since the wider prefix may come later in the file
		prefix := b.entries[i].Prefix
		outer, ok := b.draft.BindingOver(netip.PrefixFrom(prefix.Addr(), prefix.Bits()-1).Masked())
		if ok && outer.Customer != b.ids[i] {
			other, _ := b.draft.Customer(outer.Customer)
			tally(&b.report.Nested, &b.report.NestedBindings, NestedBinding{b.binding(int(i)), outer.CIDR, other.ID, other.Name})
		}
	}
	return nil
}

func (b *binder) binding(i int) ImportedBinding {
	entry := &b.entries[i]
	note := entry.Note
	if b.owner != "" && entry.Name != "" {
		note = strings.TrimSuffix(entry.Name+": "+note, ": ")
	}
	return ImportedBinding{Line: entry.Line, CIDR: entry.Prefix.String(), Customer: b.ids[i], Note: note}
}
