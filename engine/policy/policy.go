// Package policy holds what an operator decides: settings, tiers, customers,
// bindings, tokens and rules. A Policy is immutable. A Draft validates edits
// to one and yields the next, and a Store commits and publishes them.
package policy

import (
	"iter"
	"net/netip"
	"strings"
	"time"

	"github.com/tidwall/btree"

	"github.com/limiterd/limiterd/engine/identity"
)

// Policy is one version of everything that an operator has decided. It is safe
// for concurrent use. Versions share the objects that they return, so callers
// must not change them: copy one, and put the copy into a Draft.
type Policy struct {
	catalog
	revision uint64
	routes   routes
}

// catalog is the part of a Policy that a Draft can read too. The trees are
// copied on write, so an edit costs the same however large they are.
type catalog struct {
	settings  *Settings
	trusted   prefixSet
	tiers     btree.Map[string, *Tier]
	customers btree.Map[string, *Customer]
	retired   btree.Map[string, *Customer]
	bindings  btree.Map[string, *Binding]
	owned     btree.Map[string, *Binding] // by Binding.SortKey
	tokens    btree.Map[string, *Token]
	hashes    btree.Map[string, *Token] // by the 32 bytes of the hash
	rules     []*Rule
	prefixes  prefixIndex
}

// Default returns the policy of a new installation.
func Default() *Policy {
	p := &Policy{routes: newRoutes()}
	p.prefixes = p.routes
	p.setSettings(DefaultSettings())
	return p
}

// Revision counts the edits that led to p.
func (p *Policy) Revision() uint64 { return p.revision }

// Trusts reports whether addr may forward other callers' addresses.
func (p *Policy) Trusts(addr netip.Addr) bool { return p.trusted.Contains(addr) }

// IPv6Prefix is the length to which an anonymous IPv6 caller is masked.
func (p *Policy) IPv6Prefix() int { return p.settings.IPv6Prefix }

// ClientIPHeader is the name of the forwarding header.
func (p *Policy) ClientIPHeader() string { return p.settings.ClientIPHeader }

// HasCustomer reports whether there is a customer with that id.
func (p *Policy) HasCustomer(id string) bool {
	_, ok := p.Customer(id)
	return ok
}

// HasTier reports whether there is a tier with that id.
func (p *Policy) HasTier(id string) bool {
	_, ok := p.Tier(id)
	return ok
}

// CustomerAt returns the longest binding that holds addr, and its customer.
func (p *Policy) CustomerAt(addr netip.Addr) (customer, binding string, ok bool) {
	if b, ok := p.routes.Lookup(addr); ok {
		return b.Customer, b.ID, true
	}
	return "", "", false
}

// TokenOwner returns who holds the token with that hash, unless it has expired.
func (p *Policy) TokenOwner(hash [32]byte, now time.Time) (identity.Holder, bool) {
	t, ok := p.TokenByHash(hash, now)
	if !ok {
		return identity.Holder{}, false
	}
	return identity.Holder{ID: t.Owner(), Tier: t.Tier, TokenID: t.ID}, true
}

// TokenByHash returns the token with that hash, unless it has expired.
func (p *Policy) TokenByHash(hash [32]byte, now time.Time) (*Token, bool) {
	t, ok := p.hashes.Get(string(hash[:]))
	if !ok || t.Expired(now) {
		return nil, false
	}
	return t, true
}

// Settings returns the settings.
func (c *catalog) Settings() *Settings { return c.settings }

// Tier looks a tier up by id.
func (c *catalog) Tier(id string) (*Tier, bool) { return c.tiers.Get(id) }

// Tiers yields the tiers by id.
func (c *catalog) Tiers() iter.Seq[*Tier] { return values(&c.tiers, "") }

// Customer looks a customer up by id.
func (c *catalog) Customer(id string) (*Customer, bool) { return c.customers.Get(id) }

// Customers yields the customers by id.
func (c *catalog) Customers() iter.Seq[*Customer] { return values(&c.customers, "") }

// DeletedCustomer returns the id, name, tier and state that a customer had when it was deleted.
func (c *catalog) DeletedCustomer(id string) (*Customer, bool) { return c.retired.Get(id) }

// DeletedCustomers yields the deleted customers by id.
func (c *catalog) DeletedCustomers() iter.Seq[*Customer] { return values(&c.retired, "") }

// Binding looks a binding up by id.
func (c *catalog) Binding(id string) (*Binding, bool) { return c.bindings.Get(id) }

// Bindings yields the bindings by customer, then by address.
func (c *catalog) Bindings() iter.Seq[*Binding] { return values(&c.owned, "") }

// BindingsOf yields one customer's bindings by address.
func (c *catalog) BindingsOf(customer string) iter.Seq[*Binding] {
	return values(&c.owned, customer+"\x00")
}

// BindingFor returns the binding of exactly that prefix.
func (c *catalog) BindingFor(prefix netip.Prefix) (*Binding, bool) { return c.prefixes.Get(prefix) }

// BindingOver returns the longest binding that holds all of prefix, which may be its own.
func (c *catalog) BindingOver(prefix netip.Prefix) (*Binding, bool) {
	return c.prefixes.LookupPrefix(prefix)
}

// Token looks a token up by id.
func (c *catalog) Token(id string) (*Token, bool) { return c.tokens.Get(id) }

// Tokens yields the tokens by id.
func (c *catalog) Tokens() iter.Seq[*Token] { return values(&c.tokens, "") }

// Rule looks a rule up by id.
func (c *catalog) Rule(id string) (*Rule, bool) {
	for _, r := range c.rules {
		if r.ID == id {
			return r, true
		}
	}
	return nil, false
}

// Rules returns the rules by position, expired ones included.
func (c *catalog) Rules() []*Rule { return c.rules }

// Counts says how many objects of each kind a policy holds.
type Counts struct {
	Tiers     int `json:"tiers"`
	Customers int `json:"customers"`
	Bindings  int `json:"bindings"`
	Tokens    int `json:"tokens"`
	Rules     int `json:"rules"`
}

// Counts counts the objects.
func (c *catalog) Counts() Counts {
	return Counts{c.tiers.Len(), c.customers.Len(), c.bindings.Len(), c.tokens.Len(), len(c.rules)}
}

// values yields, in order, the values whose keys start with prefix.
func values[V any](tree *btree.Map[string, V], prefix string) iter.Seq[V] {
	return func(yield func(V) bool) {
		tree.Ascend(prefix, func(key string, v V) bool { return strings.HasPrefix(key, prefix) && yield(v) })
	}
}
