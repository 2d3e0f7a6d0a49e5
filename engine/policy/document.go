package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/limiterd/limiterd/engine/identity"
)

// Document is a whole policy as plain data, as the database and other nodes hold it. It includes the tokens' hashes.
type Document struct {
	Revision         uint64      `json:"revision"`
	Settings         *Settings   `json:"settings"`
	Tiers            []*Tier     `json:"tiers"`
	Customers        []*Customer `json:"customers"`
	DeletedCustomers []*Customer `json:"deleted_customers"`
	Bindings         []*Binding  `json:"bindings"`
	Tokens           []*Token    `json:"tokens"`
	Rules            []*Rule     `json:"rules"`
}

// Document returns p as plain data.
func (p *Policy) Document() Document {
	return Document{
		Revision: p.revision, Settings: p.settings, Tiers: p.tiers.Values(), Customers: p.customers.Values(),
		DeletedCustomers: p.retired.Values(), Bindings: p.bindings.Values(), Tokens: p.tokens.Values(), Rules: p.rules,
	}
}

// Policy indexes a document that was valid when it was written. It checks only
// what the engine relies on, so that stricter validation in a later version
// cannot make stored data unreadable.
func (doc Document) Policy() (*Policy, error) {
	if err := doc.wellFormed(); err != nil {
		return nil, err
	}
	d := Default().Edit()
	d.setSettings(doc.Settings)
	for _, t := range doc.Tiers {
		t.fillDefaults()
		d.tiers.Set(t.ID, t)
	}
	for _, c := range doc.Customers {
		if _, ok := d.Tier(c.Tier); !ok && (c.Tier != "" || c.State == Enforcement) {
			return nil, fmt.Errorf("customer %s: %w", c.ID, &NotFoundError{KindTier, c.Tier})
		}
		c.fillDefaults()
		d.customers.Set(c.ID, c)
	}
	for _, c := range doc.DeletedCustomers {
		d.retired.Set(c.ID, c)
	}
	for _, b := range doc.Bindings {
		if _, ok := d.Customer(b.Customer); !ok {
			return nil, fmt.Errorf("binding %s: %w", b.ID, &NotFoundError{KindCustomer, b.Customer})
		}
		d.addBinding(b)
	}
	for _, t := range doc.Tokens {
		if _, ok := d.Customer(t.Customer); !ok && t.Customer != "" {
			return nil, fmt.Errorf("token %s: %w", t.ID, &NotFoundError{KindCustomer, t.Customer})
		}
		d.addToken(t)
	}
	for _, r := range doc.Rules {
		r.fillDefaults()
	}
	d.rules = slices.SortedFunc(slices.Values(doc.Rules), func(a, b *Rule) int { return cmp.Compare(a.Position, b.Position) })
	return d.seal(doc.Revision), nil
}

// wellFormed checks that no object is missing and that every prefix and identity parses.
func (doc Document) wellFormed() error {
	if doc.Settings == nil || slices.Contains(doc.Tiers, nil) || slices.Contains(doc.Customers, nil) || slices.Contains(doc.DeletedCustomers, nil) ||
		slices.Contains(doc.Bindings, nil) || slices.Contains(doc.Tokens, nil) || slices.Contains(doc.Rules, nil) {
		return errors.New("the policy lacks its settings, or has a null object")
	}
	cidrs := slices.Clone(doc.Settings.TrustedProxies)
	for _, b := range doc.Bindings {
		cidrs = append(cidrs, b.CIDR)
	}
	for _, r := range doc.Rules {
		cidrs = append(cidrs, r.CIDRs...)
		for _, id := range r.Identities {
			if _, err := identity.Parse(id); err != nil {
				return fmt.Errorf("rule %s: %w", r.ID, err)
			}
		}
	}
	for _, cidr := range cidrs {
		if _, err := netip.ParsePrefix(cidr); err != nil {
			return err
		}
	}
	return nil
}

// MarshalJSON writes the policy's Document.
func (p *Policy) MarshalJSON() ([]byte, error) { return json.Marshal(p.Document()) }

// UnmarshalJSON reads what MarshalJSON wrote, into a policy that is not yet in use.
func (p *Policy) UnmarshalJSON(data []byte) error {
	var doc Document
	if err := json.Unmarshal(data, &doc); err != nil {
		return err
	}
	read, err := doc.Policy()
	if err == nil {
		*p = *read
	}
	return err
}
