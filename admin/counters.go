package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

// standing is how one limit stands for one identity.
type standing struct {
	LimitName string `json:"limit_name"`
	Limit     int64  `json:"limit"`
	Remaining int64  `json:"remaining"`
	Reset     int64  `json:"reset" doc:"Seconds until remaining next rises"`
	Shadow    bool   `json:"shadow"`
	Site      bool   `json:"site" doc:"A ceiling that the identity shares with the rest of its site"`
}

// sortKey puts the usual limits before those of rules, and a caller's own before its site's of the same name.
func (c standing) sortKey() string {
	return fmt.Sprintf("%t %s %t", strings.HasPrefix(c.LimitName, "rule:"), c.LimitName, c.Site)
}

// IdentityQuery names one caller.
type IdentityQuery struct {
	Identity string `query:"identity" required:"true" maxLength:"300" doc:"Such as ip:203.0.113.7 or customer:acme"`
}

func (s *Server) serveCounters() {
	route(s, operation(policyReaders, "list-counters", "GET /counters", "Show an identity's live limits, charging nothing"),
		func(_ context.Context, in *struct {
			IdentityQuery
			PageQuery
		}) (*reply[countedPage[standing]], error) {
			id, err := s.parseIdentity(in.Identity)
			if err != nil {
				return nil, err
			}
			page, err := paginate(in.PageQuery, s.standings(id), standing.sortKey, false)
			return &reply[countedPage[standing]]{page}, err
		})
	route(s, operation(auth.Policy, "reset-counters", "DELETE /counters", "Reset an identity's limits"), func(ctx context.Context, in *IdentityQuery) (*none, error) {
		id, err := s.parseIdentity(in.Identity)
		if err != nil {
			return nil, err
		}
		// The entry comes first: if it cannot be written, nothing changes.
		if err := s.audit(ctx, "reset", "counters", id.String(), s.standings(id), nil); err != nil {
			return nil, err
		}
		return nil, s.limits.Reset(s.now(), engine.CounterQuery{Identity: id})
	})
}

func (s *Server) parseIdentity(text string) (identity.ID, error) {
	id, err := identity.Parse(text)
	if err != nil {
		return id, badQuery("identity", "%v", err)
	}
	if _, ok := s.policy.Current().Customer(id.Name); id.Kind == identity.KindCustomer && !ok {
		return id, &policy.NotFoundError{Kind: policy.KindCustomer, ID: id.Name}
	}
	return id, nil
}

func (s *Server) standings(id identity.ID) []standing {
	list := []standing{}
	statuses, _ := s.limits.Counters(s.now(), engine.CounterQuery{Identity: id})
	for _, c := range statuses {
		list = append(list, standing{c.LimitName, c.Limit, c.Remaining, c.Reset, c.Shadow, c.OfSite})
	}
	slices.SortFunc(list, func(a, b standing) int { return strings.Compare(a.sortKey(), b.sortKey()) })
	return list
}
