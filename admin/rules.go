package admin

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

func (s *Server) serveRules() {
	rules := resource[policy.Rule, *policy.Rule]{
		Server: s, kind: policy.KindRule, get: objects.Rule, put: (*policy.Draft).PutRule, remove: (*policy.Draft).DeleteRule,
		view: func(r *policy.Rule) *policy.Rule { return r },
	}
	rules.serveCreate()
	rules.serveObjects()
	allowNull[policy.Rule](s, "limit")
	route(s, operation(policyReaders, "list-rules", "GET /rules", "List the rules, by position"), func(_ context.Context, in *SearchQuery) (*reply[countedPage[*policy.Rule]], error) {
		var found []*policy.Rule
		matches := in.matcher()
		searched, isAddress := in.addresses()
		for _, r := range s.policy.Current().Rules() {
			if matches(slices.Concat([]string{r.ID, r.Host, r.Path}, r.CIDRs, r.Identities, r.Tiers)...) || isAddress && namesAddresses(r, searched) {
				found = append(found, r)
			}
		}
		return rules.list(in.PageQuery, found, func(r *policy.Rule) string { return fmt.Sprintf("%010d", r.Position) })
	})
}

// namesAddresses reports whether one of a rule's ranges or ip: identities overlaps the searched addresses.
func namesAddresses(r *policy.Rule, searched netip.Prefix) bool {
	return slices.ContainsFunc(slices.Concat(r.CIDRs, r.Identities), func(text string) bool {
		prefix, err := identity.ParsePrefix(strings.TrimPrefix(text, "ip:"))
		return err == nil && prefix.Overlaps(searched)
	})
}
