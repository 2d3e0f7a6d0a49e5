package policy

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
)

// load adds the objects of a document, without recording them. The draft has none of their ids.
// Each index is filled in its own order, which for a million objects is several times faster.
func (d *Draft) load(doc *Document) error {
	if doc.Settings != nil {
		d.setSettings(doc.Settings)
	}
	for _, t := range doc.Tiers {
		t.fillDefaults()
		d.tiers.Load(t.ID, t)
	}
	for _, c := range doc.Customers {
		if _, ok := d.Tier(c.Tier); !ok && (c.Tier != "" || c.State == Enforcement) {
			return fmt.Errorf("customer %s: %w", c.ID, &NotFoundError{KindTier, c.Tier})
		}
		c.fillDefaults()
		d.customers.Load(c.ID, c)
	}
	for _, c := range doc.DeletedCustomers {
		d.deleted.Load(packDeleted(c))
	}
	for _, r := range doc.Rules {
		r.fillDefaults()
	}
	d.rules = slices.Concat(d.rules, doc.Rules)
	slices.SortFunc(d.rules, byPosition)
	if err := d.loadBindings(doc.Bindings); err != nil {
		return err
	}
	return d.loadTokens(doc.Tokens)
}

func (d *Draft) loadBindings(bindings []*Binding) error {
	counts := map[string]int{}
	for _, b := range bindings {
		counts[b.Customer]++
	}
	// Each customer gets its own stretch of one list, so that sorting never compares their ids.
	type stretch struct {
		customer *string
		entries  []ownedBinding
	}
	all, stretches := make([]ownedBinding, len(bindings)), make(map[string]*stretch, len(counts))
	rest := all
	for _, customer := range slices.Sorted(maps.Keys(counts)) {
		if _, ok := d.Customer(customer); !ok {
			return fmt.Errorf("a binding: %w", &NotFoundError{KindCustomer, customer})
		}
		stretches[customer], rest = &stretch{new(customer), rest[:0]}, rest[counts[customer]:]
	}
	for _, b := range bindings {
		prefix, err := netip.ParsePrefix(b.CIDR)
		if err != nil {
			return fmt.Errorf("binding %s: %w", b.ID, err)
		}
		own := stretches[b.Customer]
		own.entries = append(own.entries, ownedBinding{b, own.customer, rankOf(prefix)})
		d.bindings.Load(b)
	}
	for _, own := range stretches {
		slices.SortFunc(own.entries, func(a, b ownedBinding) int { return a.rank.compare(b.rank) })
	}
	for _, owned := range all {
		d.owned.Load(owned)
		d.routes.Insert(owned.rank.prefix(), owned.binding)
	}
	return nil
}

func (d *Draft) loadTokens(tokens []*Token) error {
	type keyed struct {
		key   uint64
		token *Token
	}
	byKey := make([]keyed, len(tokens))
	for i, t := range tokens {
		if t.Customer != "" {
			if _, ok := d.Customer(t.Customer); !ok {
				return fmt.Errorf("token %s: %w", t.ID, &NotFoundError{KindCustomer, t.Customer})
			}
		}
		d.tokens.Load(t)
		byKey[i] = keyed{hashKey(t.SHA256), t}
	}
	slices.SortFunc(byKey, func(a, b keyed) int { return cmp.Compare(a.key, b.key) })
	for _, k := range byKey {
		d.hashes.add(k.key, k.token)
	}
	return nil
}
