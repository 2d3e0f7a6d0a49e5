package proxy

import (
	"strings"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
)

// settlement is what an allowed request has come to so far.
type settlement struct {
	open         bool
	cost         int64 // or engine.KeepCost
	status       int   // or 0 before the app answers
	stopRenewing func()
}

func (x *exchange) beginSettlement() {
	x.settlement = settlement{open: true, cost: engine.KeepCost}
	if decision := x.decider.Decision(); decision.HoldsSlots {
		p, ticket := x.proxy, strings.Clone(decision.Ticket)
		x.settlement.stopRenewing = answer.KeepAlive(p.gateway.Policy().Settings().TicketSeconds, func() int {
			seconds, err := p.gateway.Renew(ticket)
			p.logSettling(err)
			return seconds
		})
	}
}

// noteCost looks among the app's headers or its trailer for the request's cost.
func (x *exchange) noteCost(lines []gateway.Header) {
	for i := range lines {
		if !lines[i].Is(answer.HeaderCost) {
			continue
		}
		cost, err := answer.ParseCost(lines[i].Value)
		if x.proxy.logSettling(err); err == nil {
			x.settlement.cost = cost
		}
	}
}

// settle frees the request's slots and sets its cost, the first time that it is called.
func (x *exchange) settle() {
	s := &x.settlement
	if !s.open {
		return
	}
	if s.open = false; s.stopRenewing != nil {
		s.stopRenewing()
	}
	x.proxy.logSettling(x.proxy.gateway.SettleOnce(x.decider.Decision(), s.cost, s.status))
}

func (p *Proxy) logSettling(err error) {
	if err != nil {
		p.settleLog.Warn().Err(err).Msg("a proxied request keeps the cost that it was checked with (said once in 10 s at most)")
	}
}
