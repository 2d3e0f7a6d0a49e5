package portal

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/limiterd/limiterd/admin"
	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/billing"
)

// me is all that a caller is told of itself. It embeds no object of the policy, so a field that one gains stays private.
type me struct {
	Identity     string               `json:"identity"`
	Name         string               `json:"name"`
	Tier         string               `json:"tier"`
	Plan         *plan                `json:"plan"`
	State        policy.State         `json:"state"`
	EnforceAt    *time.Time           `json:"enforce_at"`
	ValveTripped bool                 `json:"valve_tripped"`
	Blocked      bool                 `json:"blocked"`
	BlockedUntil *time.Time           `json:"blocked_until"`
	Limits       []engine.LimitStatus `json:"limits"`
	// HasHistory says that the lists below /me answer.
	HasHistory     bool            `json:"has_history"`
	P95            *billing.Figure `json:"p95"`
	LastMonthlyP95 *billing.Figure `json:"last_monthly_p95"`
	ActionURL      string          `json:"action_url"`
}

// plan is the caller's tier.
type plan struct {
	Name     string   `json:"name"`
	RPS      *float64 `json:"rps"`
	Burst    int64    `json:"burst"`
	Price    string   `json:"price"`
	Currency string   `json:"currency"`
}

func (s *Server) serveMe(w http.ResponseWriter, p *policy.Policy, caller identity.Caller) (err error) {
	now, id := s.config.Now(), caller.ID
	m := me{Identity: id.String(), Tier: caller.Tier, ActionURL: p.Settings().ActionURL}
	if m.Tier == "" {
		m.Tier = s.config.Limits.TierOf(now, id)
	}
	if t, ok := p.Tier(m.Tier); ok {
		m.Plan = &plan{t.Name, t.RPS, t.EffectiveBurst(), t.Price, p.Settings().Currency}
	}
	if m.Limits, err = s.config.Limits.Counters(now, engine.CounterQuery{Identity: id, Tier: m.Tier}); err != nil {
		return err
	}
	admin.SortLimits(m.Limits)

	// An address in a customer's range is explained as that customer, whose blocks it must not see.
	x := s.config.Limits.ExplainAs(now, id, engine.Request{Evidence: identity.Evidence{Tier: m.Tier}})
	if x.Caller.Kind == id.Kind && len(x.Blocks) > 0 {
		m.Blocked, m.BlockedUntil = true, x.Blocks[0].Expires
	}
	if c, ok := p.Customer(id.Name); ok && id.Kind == identity.KindCustomer {
		m.Name, m.State, m.EnforceAt, m.ValveTripped = c.Name, c.State, c.EnforceAt, s.config.Limits.ValveTripped(now, c.ID)
		if err := s.addP95(&m, now, c.ID); err != nil {
			return err
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(m) // a client that has gone needs no answer
	return nil
}

func (s *Server) addP95(m *me, now time.Time, customer string) error {
	if m.HasHistory = s.config.Ledger != nil; !m.HasHistory {
		return nil
	}
	running := usage.MonthOf(now)
	months, err := s.config.Ledger.Monthly(now, customer, running-1, running+1, 2)
	for _, month := range months {
		if figure := month.Figure(); figure.Period == running.String() {
			m.P95 = &figure
		} else {
			m.LastMonthlyP95 = &figure
		}
	}
	return err
}
