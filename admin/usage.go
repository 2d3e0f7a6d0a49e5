package admin

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/limiterd/limiterd/engine/usage/activity"
	"github.com/limiterd/limiterd/engine/usage/billing"
)

// Usage is the usage that a primary keeps. A follower has the zero value.
type Usage struct {
	Ledger   *billing.Ledger
	Activity *activity.Log
	Flusher  Flusher
}

// Flusher stores what this node has counted.
type Flusher interface {
	FlushSamples(now time.Time) error
	FlushPaced(ctx context.Context) error
}

// serveUsage adds the routes for samples, p95, reports, hourly counts and breaches. A follower has no ledger,
// and says where to ask.
func (s *Server) serveUsage() {
	history := History{s.ledger, s.policy.Current, s.now}
	historyRoute(s, operation(usageReaders, "list-samples", "GET /customers/{id}/usage", "List a customer's 5-minute samples, without the idle ones"), history.Samples)
	historyRoute(s, operation(usageReaders, "list-daily-p95", "GET /customers/{id}/p95/daily", "List a customer's p95 for each UTC day"), history.Daily)
	historyRoute(s, operation(usageReaders, "list-monthly-p95", "GET /customers/{id}/p95/monthly", "List a customer's p95 for each UTC month"), history.Monthly)
	historyRoute(s, operation(usageReaders, "list-breakdown", "GET /customers/{id}/breakdown", "List a customer's requests by day and origin"), history.Breakdown)
	tableRoute(s, operation(usageReaders, "list-revisions", "GET /customers/{id}/p95/revisions", "List the revisions of a customer's final figures"), s.listRevisions)
	tableRoute(s, operation(usageReaders, "get-monthly-report", "GET /reports/monthly", "List every customer's p95 for one month"), s.monthlyReport)
	s.serveIdentities()
	primaryRoute(s, operation(usageReaders, "list-networks", "GET /networks", "Rank anonymous traffic by /24 and /48"), s.listNetworks)
	primaryRoute(s, operation(usageReaders, "list-callers", "GET /callers", "List the callers at an address, with their denials"), s.listCallers)
	primaryRoute(s, operation(usageReaders, "list-breaches", "GET /breaches", "List the breaches"), s.listBreaches)
	s.serveUsageImport()
	s.serveIngests()
}

// historyRoute registers one of History's lists, for the customer in the path.
func historyRoute[T any](s *Server, op huma.Operation, list func(customer string, q *HistoryQuery) (*Table[T], error)) {
	tableRoute(s, op, func(in *customerHistoryQuery) (*Table[T], error) { return list(in.ID, &in.HistoryQuery) })
}

type customerHistoryQuery struct {
	ObjectPath
	HistoryQuery
}
