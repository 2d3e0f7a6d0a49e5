package admin

import (
	"time"

	"github.com/limiterd/limiterd/engine/usage"
)

// Figure is a customer's p95 for a day or a month. It is exported because huma skips embedded structs that are not.
type Figure struct {
	Period        string  `json:"period" doc:"A UTC day (2026-02-20) or month (2026-02)"`
	P95Requests   int64   `json:"p95_requests" doc:"The nearest-rank p95 of what was served in a slot"`
	P95RPS        float64 `json:"p95_rps" doc:"p95_requests / 300: the rate to bill"`
	P95OfferedRPS float64 `json:"p95_offered_rps" doc:"The same with denied requests counted: the rate that the customer needs"`
	Requests      int64   `json:"requests"`
	Denied        int64   `json:"denied"`
	Slots         int64   `json:"slots" doc:"How many slots were ranked, idle ones included"`
	SlotsDown     int64   `json:"slots_down" doc:"In how many of them limiterd did not run at all"`
	Tier          string  `json:"tier" doc:"At the period's end; empty for none"`
	State         string  `json:"state" enum:"EVALUATION,ENFORCEMENT" doc:"At the period's end"`
	Final         bool    `json:"final"`
	Revision      int64   `json:"revision" doc:"0 until it is final, then 1, and 1 more for each change"`
}

func showFigure(f usage.Figure) Figure {
	return Figure{
		f.Period.String(), f.P95Requests, f.P95RPS(), f.P95OfferedRPS(), f.Requests, f.Denied, f.Slots, f.SlotsDown,
		f.Tier, f.State, f.Final, f.Revision,
	}
}

func figureColumns() []string {
	return []string{"period", "p95_requests", "p95_rps", "p95_offered_rps", "requests", "denied", "slots", "slots_down", "tier", "state", "final", "revision"}
}

func (f Figure) cells() []any {
	return []any{f.Period, f.P95Requests, f.P95RPS, f.P95OfferedRPS, f.Requests, f.Denied, f.Slots, f.SlotsDown, f.Tier, f.State, f.Final, f.Revision}
}

func (u *usageRoutes) listDaily(in *historyQuery) (*table[Figure], error) {
	return listFigures(u, in, "daily", usage.DayOf, u.ledger.Daily)
}

func (u *usageRoutes) listMonthly(in *historyQuery) (*table[Figure], error) {
	return listFigures(u, in, "monthly", usage.MonthOf, u.ledger.Monthly)
}

func listFigures[T interface {
	~int64
	Time() time.Time
}](u *usageRoutes, in *historyQuery, name string, periodOf func(time.Time) T,
	list func(now time.Time, customer string, from, end T, limit int) ([]usage.Figure, error),
) (*table[Figure], error) {
	if _, err := withHistory(u.policy.Current(), in.ID); err != nil {
		return nil, err
	}
	when, err := in.span()
	if err != nil {
		return nil, err
	}
	from, end, err := periods(when, in.PageQuery, periodOf)
	if err != nil {
		return nil, err
	}
	figures, err := list(u.now(), in.ID, from, end, in.rows()+1)
	page := cutPage(figures, in.rows(), func(f usage.Figure) string { return timeCursor(f.Period.Time()) }, showFigure)
	return &table[Figure]{page, in.ID + "-p95-" + name, figureColumns(), Figure.cells}, err
}

// lastMonthlyP95 leaves a damaged record to the p95 job to report, so that the customer can still be edited.
func (s *Server) lastMonthlyP95(customer string) *Figure {
	if s.ledger == nil {
		return nil
	}
	if finished, err := s.ledger.Finished(customer); err == nil && finished.Month != nil {
		return new(showFigure(*finished.Month))
	}
	return nil
}
