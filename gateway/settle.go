package gateway

import (
	"net/http"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/gateway/answer"
)

// Settle settles or renews a ticket that came from outside the process. Its errors are those of engine.Settle.
func (g *Gateway) Settle(s *answer.Settle) (answer.Settled, error) {
	if s.Renew {
		seconds, err := g.Renew(s.Ticket)
		return answer.Settled{TicketSeconds: seconds}, err
	}
	cost := int64(engine.KeepCost)
	if s.Cost != nil {
		cost = *s.Cost
	}
	settled, err := g.config.Engine.Settle(g.Now(), s.Ticket, g.finalCost(cost, s.Status))
	return answer.Settled{Settled: settled}, err
}

// SettleOnce ends a request that was decided with SettleOnce. The cost may be engine.KeepCost, and the status 0.
// A request that changes nothing costs nothing here.
func (g *Gateway) SettleOnce(d *engine.Decision, cost int64, status int) error {
	if cost = g.finalCost(cost, status); d.Ticket == "" || !d.HoldsSlots && (cost == engine.KeepCost || cost == d.Cost) {
		return nil
	}
	return g.config.Engine.SettleOnce(g.Now(), d.Ticket, cost)
}

// Renew keeps a ticket from lapsing, and returns its new lifetime. That is 0 if it has lapsed or is settled.
func (g *Gateway) Renew(ticket string) (ticketSeconds int, _ error) {
	renewed, err := g.config.Engine.Renew(g.Now(), ticket)
	if !renewed || err != nil {
		return 0, err
	}
	return g.Policy().Settings().TicketSeconds, nil
}

func (g *Gateway) finalCost(cost int64, status int) int64 {
	if status >= http.StatusInternalServerError && g.Policy().Settings().RefundServerErrors {
		return 0
	}
	return cost
}
