package admin

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/gateway/answer"
)

// usageRoutes answers from the ledger.
type usageRoutes struct {
	*Server
	// importing lets one file in at a time, as a large one takes several times its size in memory.
	importing sync.Mutex
}

// serveUsage adds the routes for samples, p95, reports, hourly counts and breaches. A follower has no ledger,
// and says where to ask.
func (s *Server) serveUsage() {
	u := &usageRoutes{Server: s}
	tableRoute(u, operation(usageReaders, "list-samples", "GET /customers/{id}/usage", "List a customer's 5-minute samples, without the idle ones"), u.listSamples)
	tableRoute(u, operation(usageReaders, "list-daily-p95", "GET /customers/{id}/p95/daily", "List a customer's p95 for each UTC day"), u.listDaily)
	tableRoute(u, operation(usageReaders, "list-monthly-p95", "GET /customers/{id}/p95/monthly", "List a customer's p95 for each UTC month"), u.listMonthly)
	tableRoute(u, operation(usageReaders, "get-monthly-report", "GET /reports/monthly", "List every customer's p95 for one month"), u.report)
	ledgerRoute(u, operation(usageReaders, "list-identities", "GET /identities", "List an hour's busiest identities, or one identity's hours"), u.listIdentities)
	ledgerRoute(u, operation(usageReaders, "list-breaches", "GET /breaches", "List the breaches"), u.listBreaches)
	u.serveImport()
}

func ledgerRoute[In, Out any](u *usageRoutes, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	route(u.Server, op, func(ctx context.Context, in *In) (*Out, error) {
		if u.ledger == nil {
			return nil, answer.NewProblem(http.StatusConflict, "this node is a follower and keeps no usage; ask the primary: "+u.primary())
		}
		return handle(ctx, in)
	})
}

// withHistory finds a customer, which may have been deleted.
func withHistory(p *policy.Policy, id string) (*policy.Customer, error) {
	if c, ok := p.Customer(id); ok {
		return c, nil
	}
	if c, ok := p.DeletedCustomer(id); ok {
		return c, nil
	}
	return nil, &policy.NotFoundError{Kind: policy.KindCustomer, ID: id}
}

// sample is one slot of one customer.
type sample struct {
	Time     time.Time `json:"time" doc:"When the 5-minute slot starts"`
	Requests int64     `json:"requests" doc:"All that was offered, in units of cost"`
	Denied   int64     `json:"denied"`
	PeakRPS  int64     `json:"peak_rps" doc:"Offered in the busiest second; 0 if the slot was imported without it"`
}

type historyQuery struct {
	ObjectPath
	PeriodQuery
	TableQuery
}

func (u *usageRoutes) listSamples(in *historyQuery) (*table[sample], error) {
	if _, err := withHistory(u.policy.Current(), in.ID); err != nil {
		return nil, err
	}
	when, err := in.span()
	if err != nil {
		return nil, err
	}
	if in.From == "" {
		when.from = u.now().Add(-24 * time.Hour)
		if in.To != "" {
			when.from = when.end.Add(-24 * time.Hour)
		}
	}
	from, end, err := periods(when, in.PageQuery, usage.SlotOf)
	if err != nil {
		return nil, err
	}
	samples, err := u.ledger.Samples(in.ID, from, end, in.rows()+1)
	page := cutPage(samples, in.rows(), func(s usage.Sample) string { return timeCursor(s.Slot.Time()) }, func(s usage.Sample) sample {
		return sample{s.Slot.Time(), s.Requests, s.Denied, s.PeakRPS}
	})
	return &table[sample]{
		Page: page, name: in.ID + "-usage",
		columns: []string{"time", "requests", "denied", "peak_rps", "customer"},
		cells:   func(s sample) []any { return []any{s.Time, s.Requests, s.Denied, s.PeakRPS, in.ID} },
	}, err
}

// cutPage makes a page of found, which has one item more than the limit if there is a next page.
func cutPage[T, V any](found []T, limit int, key func(T) string, view func(T) V) Page[V] {
	page := Page[V]{Items: make([]V, min(len(found), limit))}
	for i := range page.Items {
		page.Items[i] = view(found[i])
	}
	if len(found) > limit {
		page.Next = cursorAt(key(found[limit-1]))
	}
	return page
}
