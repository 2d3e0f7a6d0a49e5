package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

// CounterQuery picks a caller's limits, or one count of a rule's limit.
type CounterQuery struct {
	Identity  string   `query:"identity" maxLength:"300" doc:"Such as ip:203.0.113.7 or customer:acme. Required without rule"`
	IP        string   `query:"ip" maxLength:"60" doc:"Where a session calls from, which adds the ceilings of its site"`
	Tier      string   `query:"tier" maxLength:"200" doc:"A publisher's tier. By default that of its tokens, or else the one that fits what it has used"`
	LimitName string   `query:"limit_name" maxLength:"300" doc:"Only this limit, such as tier or tier:monthly"`
	Rule      string   `query:"rule" maxLength:"200" doc:"A rule's id: only the count of its limit that value or identity names"`
	Values    []string `query:"value,explode" maxItems:"32" doc:"With rule: one for each part of its per, in order, and none for all"`
}

type counterPage struct {
	Page[engine.LimitStatus]
	Total    int    `json:"total" doc:"Items on all pages"`
	Identity string `json:"identity" doc:"The caller that is counted: an IPv6 address stands for its subnet. Empty if none was asked about"`
	Site     bool   `json:"site" doc:"The identity is a whole IPv6 site, which has only ceilings"`
	Tier     string `json:"tier" doc:"The tier whose limits these are; empty for none"`
}

func (s *Server) serveCounters() {
	route(s, operation(policyReaders, "list-counters", "GET /counters", "Show live limits, charging nothing"), s.listCounters)
	route(s, operation(auth.Policy, "reset-counters", "DELETE /counters", "Reset live limits, or say why that would not let the caller in"), s.resetCounters)
}

func (s *Server) listCounters(_ context.Context, in *struct {
	CounterQuery
	PageQuery
}) (*reply[counterPage], error) {
	q, statuses, err := s.counters(&in.CounterQuery)
	if err != nil {
		return nil, err
	}
	page, err := paginate(in.PageQuery, statuses, statusOrder, false)
	caller, site := engine.CallerOf(s.policy.Current(), q.Identity)
	return &reply[counterPage]{counterPage{Page: page.Page, Total: page.Total, Identity: caller.String(), Site: site, Tier: q.Tier}}, err
}

func (s *Server) resetCounters(ctx context.Context, in *CounterQuery) (*none, error) {
	q, before, err := s.counters(in)
	if err != nil {
		return nil, err
	}
	object := engine.RulePrefix + q.Rule // a value may be personal, and stays out of the log
	if q.Rule == "" {
		if err := s.resetWouldHelp(&q); err != nil {
			return nil, err
		}
		object = q.Identity.String()
	}
	// The entry comes first: if it cannot be written, nothing changes.
	if err := s.audit(ctx, "reset", "counters", object, before, nil); err != nil {
		return nil, err
	}
	return nil, s.limits.Reset(s.now(), q)
}

// resetWouldHelp refuses to reset a caller whose requests are counted as another's, or are denied whatever it has used.
func (s *Server) resetWouldHelp(q *engine.CounterQuery) error {
	x := s.limits.ExplainAs(s.now(), q.Identity, engine.Request{Evidence: identity.Evidence{Peer: q.Addr, Tier: q.Tier}})
	switch d := &x.Decision; {
	case x.Caller.Kind != q.Identity.Kind:
		return conflict("%s is counted as %s, so resetting it would change nothing; reset that customer", q.Identity, x.Caller)
	case len(x.Blocks) > 0:
		return conflict("%s is blocked by rule %q, which no reset lifts; lift the block", q.Identity, x.Blocks[0].ID)
	case !d.Allowed && d.Limit == 0:
		return conflict("the limit %s is 0, so no reset would let %s in; raise the limit", d.LimitName, q.Identity)
	}
	return nil
}

func conflict(format string, args ...any) error {
	return answer.NewProblem(http.StatusConflict, fmt.Sprintf(format, args...))
}

// counters reads a query, and lists what it picks in the order of statusOrder.
func (s *Server) counters(in *CounterQuery) (q engine.CounterQuery, statuses []engine.LimitStatus, err error) {
	if q, err = s.counterQuery(in); err != nil {
		return q, nil, err
	}
	statuses, err = s.limits.Counters(s.now(), q)
	if fields, ok := errors.AsType[policy.FieldErrors](err); ok {
		return q, nil, badQuery(fields[0].Field, "%s", fields[0].Message)
	}
	SortLimits(statuses)
	return q, statuses, err
}

func (s *Server) counterQuery(in *CounterQuery) (q engine.CounterQuery, err error) {
	q = engine.CounterQuery{Tier: in.Tier, LimitName: in.LimitName, Rule: strings.TrimPrefix(in.Rule, engine.RulePrefix), Values: in.Values}
	var isAddress bool
	switch q.Addr, isAddress = identity.ParseAddr(in.IP); {
	case in.IP != "" && !isAddress:
		return q, badQuery("ip", "must be an IPv4 or IPv6 address")
	case in.Tier != "" && !s.policy.Current().HasTier(in.Tier):
		return q, badQuery("tier", "%v", &policy.NotFoundError{Kind: policy.KindTier, ID: in.Tier})
	case in.Rule == "" && len(in.Values) > 0:
		return q, badQuery("rule", "is required with value")
	case in.Rule == "" && in.Identity == "":
		return q, badQuery("identity", "is required, unless rule is given")
	case in.Identity == "":
		return q, nil
	}
	if q.Identity, err = parseCaller(s.policy.Current(), in.Identity); errors.As(err, new(*policy.NotFoundError)) {
		return q, err
	} else if err != nil {
		return q, badQuery("identity", "%v", err)
	}
	if q.Tier == "" || q.Identity.Kind != identity.KindPublisher {
		q.Tier = s.limits.TierOf(s.now(), q.Identity)
	}
	return q, nil
}

// SortLimits puts limits in the order in which the API lists them.
func SortLimits(statuses []engine.LimitStatus) {
	slices.SortFunc(statuses, func(a, b engine.LimitStatus) int { return strings.Compare(statusOrder(a), statusOrder(b)) })
}

// statusOrder puts the usual limits before those of rules, and a caller's own before its site's of the same name.
func statusOrder(s engine.LimitStatus) string {
	return fmt.Sprintf("%t %s %t", strings.HasPrefix(s.LimitName, engine.RulePrefix), s.LimitName, s.OfSite)
}

// parseCaller reads the identity of somebody who can make a request.
func parseCaller(p *policy.Policy, text string) (identity.ID, error) {
	id, err := identity.Parse(text)
	switch {
	case err != nil:
	case id.Kind == identity.KindDescriptor:
		err = errors.New("a descriptor is limited by Envoy's own files, not by the policy")
	case id.Kind == identity.KindCustomer && !p.HasCustomer(id.Name):
		err = &policy.NotFoundError{Kind: policy.KindCustomer, ID: id.Name}
	}
	return id, err
}
