package admin

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/engine/identity"
)

// SearchQuery is the parameters of a list that can be searched.
type SearchQuery struct {
	PageQuery
	Q string `query:"q" maxLength:"200" doc:"Only items with this text in them, in any case. It may be pasted from a log: an address with a port, an identity, or rule:ID"`
}

// term is what is searched for, without a kind such as "ip:" or "rule:" before it.
func (q SearchQuery) term() string {
	text := strings.ToLower(strings.TrimSpace(q.Q))
	if kind, name, _ := strings.Cut(text, ":"); name != "" && slices.Contains([]string{"ip", "customer", "publisher", "rule", "tier"}, kind) {
		return name
	}
	return text
}

// addresses returns the address or the range that is searched for, if the term is one.
func (q SearchQuery) addresses() (netip.Prefix, bool) {
	if addr, ok := identity.ParseAddr(q.term()); ok {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	prefix, err := identity.ParsePrefix(q.term())
	return prefix, err == nil
}

// matcher returns a function that reports whether any of an item's texts holds what is searched for.
func (q SearchQuery) matcher() func(texts ...string) bool {
	term := q.term()
	canonical := term
	if addr, ok := identity.ParseAddr(term); ok {
		canonical = addr.String()
	}
	return func(texts ...string) bool {
		return term == "" || slices.ContainsFunc(texts, func(text string) bool {
			text = strings.ToLower(text)
			return strings.Contains(text, term) || strings.Contains(text, canonical)
		})
	}
}
