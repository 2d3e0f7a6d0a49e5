package admin

import (
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/limiterd/limiterd/engine/usage/activity"
	"github.com/limiterd/limiterd/engine/usage/billing"
)

// Usage is the usage that a primary keeps. A follower has the zero value.
type Usage struct {
	Ledger   *billing.Ledger
	Activity *activity.Log
	// Flush stores all that this node has counted.
	Flush func(now time.Time) error
}

// usageRoutes answers from the ledger and the activity log.
type usageRoutes struct {
	*Server
}

// serveUsage adds the routes for samples, p95, reports, hourly counts and breaches. A follower has no ledger,
// and says where to ask.
func (s *Server) serveUsage() {
	u, history := &usageRoutes{Server: s}, History{s.ledger, s.policy.Current, s.now}
	historyRoute(u, operation(usageReaders, "list-samples", "GET /customers/{id}/usage", "List a customer's 5-minute samples, without the idle ones"), history.Samples)
	historyRoute(u, operation(usageReaders, "list-daily-p95", "GET /customers/{id}/p95/daily", "List a customer's p95 for each UTC day"), history.Daily)
	historyRoute(u, operation(usageReaders, "list-monthly-p95", "GET /customers/{id}/p95/monthly", "List a customer's p95 for each UTC month"), history.Monthly)
	historyRoute(u, operation(usageReaders, "list-breakdown", "GET /customers/{id}/breakdown", "List a customer's requests by day and origin"), history.Breakdown)
	tableRoute(u, operation(usageReaders, "list-revisions", "GET /customers/{id}/p95/revisions", "List the revisions of a customer's final figures"), u.listRevisions)
	tableRoute(u, operation(usageReaders, "get-monthly-report", "GET /reports/monthly", "List every customer's p95 for one month"), u.report)
	u.serveIdentities()
	primaryRoute(u.Server, operation(usageReaders, "list-networks", "GET /networks", "Rank anonymous traffic by /24 and /48"), u.listNetworks)
	primaryRoute(u.Server, operation(usageReaders, "list-callers", "GET /callers", "List the callers at an address, with their denials"), u.listCallers)
	primaryRoute(u.Server, operation(usageReaders, "list-breaches", "GET /breaches", "List the breaches"), u.listBreaches)
	u.serveImport()
}

// historyRoute registers one of History's lists, for the customer in the path.
func historyRoute[T any](u *usageRoutes, op huma.Operation, list func(customer string, q *HistoryQuery) (*Table[T], error)) {
	tableRoute(u, op, func(in *customerHistoryQuery) (*Table[T], error) { return list(in.ID, &in.HistoryQuery) })
}

type customerHistoryQuery struct {
	ObjectPath
	HistoryQuery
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
