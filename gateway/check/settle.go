package check

import (
	"errors"
	"net/http"
	"strconv"
	"sync"

	"github.com/go-faster/jx"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/gateway/answer"
)

// maxSettlers is how many of a batch's settles run at once, since each may wait for Redis.
const maxSettlers = 32

// settleItem is one settle, and what came of it.
type settleItem struct {
	answer.Settle
	cost    int64 // what Settle.Cost points to
	hasCost bool
	result  answer.Settled
	problem *answer.Problem
}

func (s *Server) serveSettle(x *exchange) {
	x.settles = x.settles[:0]
	if problem := x.decodeOne(x.content, x.readSettle); problem != nil {
		x.refuse(problem)
		return
	}
	item := &x.settles[0]
	if s.settle(item); item.problem != nil {
		x.refuse(item.problem)
		return
	}
	x.setHeader("Content-Type", "application/json")
	x.body = appendSettled(x.body, item.result)
}

func (s *Server) serveSettleBatch(x *exchange) {
	x.settles = x.settles[:0]
	if problem := x.decodeBatch(x.content, "settles", x.readSettle); problem != nil {
		x.refuse(problem)
		return
	}
	var group sync.WaitGroup
	settlers := min(len(x.settles), maxSettlers)
	for first := range settlers {
		group.Go(func() {
			for i := first; i < len(x.settles); i += settlers {
				s.settle(&x.settles[i])
			}
		})
	}
	group.Wait()
	x.answerBatch(len(x.settles), func(i int) *answer.Problem {
		if x.settles[i].problem == nil {
			x.body = appendSettled(x.body, x.settles[i].result)
		}
		return x.settles[i].problem
	})
}

func (s *Server) settle(item *settleItem) {
	if item.problem != nil {
		return
	}
	if item.Cost = nil; item.hasCost {
		item.Cost = &item.cost // only now, since the list of items moves as it grows
	}
	var err error
	switch item.result, err = s.config.Gateway.Settle(&item.Settle); {
	case errors.Is(err, engine.ErrBadTicket):
		item.problem = answer.FieldProblem("ticket", "is not one that limiterd issued")
	case err != nil:
		item.problem = answer.NewProblem(http.StatusServiceUnavailable, "the ticket cannot be looked up just now, so send it again: "+err.Error())
	}
}

func appendSettled(dst []byte, result answer.Settled) []byte {
	dst = strconv.AppendBool(append(dst, `{"settled":`...), result.Settled)
	if result.TicketSeconds > 0 {
		dst = answer.AppendInt(append(dst, `,"ticket_seconds":`...), int64(result.TicketSeconds))
	}
	return append(dst, '}')
}

func (x *exchange) readSettle() (err error) {
	x.settles = append(x.settles, settleItem{})
	item := &x.settles[len(x.settles)-1]
	if x.json.Next() != jx.Object {
		item.problem = answer.NewProblem(http.StatusUnprocessableEntity, `a settle must be an object, such as {"ticket": "…", "cost": 5}`)
		return x.json.Skip()
	}
	item.problem, err = x.object(func(name string) (string, error) { return x.readSettleField(name, item) })
	switch item.hasCost = item.Cost != nil; {
	case item.problem != nil:
	case item.Ticket == "":
		item.problem = answer.FieldProblem("ticket", "is required")
	case item.Renew && (item.hasCost || item.Status != 0):
		item.problem = answer.FieldProblem("renew", "is for a request that is still running, and goes with no cost or status")
	}
	return err
}

func (d *decoder) readSettleField(name string, item *settleItem) (fault string, _ error) {
	switch name {
	case "ticket":
		return d.text(&item.Ticket)
	case "cost":
		return d.cost(&item.Cost, &item.cost)
	case "renew":
		return d.flag(&item.Renew)
	case "status":
		status, err := d.number(999)
		if item.Status = int(max(status, 0)); status != absent && status < http.StatusContinue {
			return "must be an HTTP status", nil
		}
		return "", err
	}
	return "unknown field: a settle has ticket, cost, status and renew", d.json.Skip()
}
