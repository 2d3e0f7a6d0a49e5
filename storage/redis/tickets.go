package redis

import (
	"slices"
	"sync"

	"github.com/limiterd/limiterd/engine/counter"
)

const (
	// aloneSerial marks the serial of a ticket that a node gave out while it decided alone. A request that timed out may
	// have left its ticket in Redis too, and the mark keeps that one from ever being settled.
	aloneSerial = 1 << 63
	// waitingTickets bounds each list of what waits for Redis to be back.
	waitingTickets = 100_000
)

// tickets is what a node has to tell Redis about tickets once that is back.
type tickets struct {
	// moving is held while tickets are on their way from the table to Redis, and so are in neither.
	moving sync.RWMutex

	mu sync.Mutex
	// waiting adopts tickets that are in the table, or frees the slots of settlements that failed.
	waiting []*operation
	// unanswered has the attempt of each settlement that Redis may have done without saying so.
	unanswered map[counter.TicketID]uint64
}

func (t *tickets) wait(operations ...*operation) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting = append(t.waiting, operations...); len(t.waiting) > waitingTickets {
		t.waiting = slices.Delete(t.waiting, 0, waitingTickets/4) // the oldest, which are the likeliest to be settled
	}
}

// takeAttempt gives the attempt of an earlier settlement that got no answer, or else the fresh one.
func (t *tickets) takeAttempt(id counter.TicketID, fresh uint64) uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if attempt, found := t.unanswered[id]; found {
		delete(t.unanswered, id)
		return attempt
	}
	return fresh
}

func (t *tickets) keepAttempt(id counter.TicketID, attempt uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.unanswered) >= waitingTickets {
		clear(t.unanswered)
	}
	t.unanswered[id] = attempt
}

// decideAlone decides one request from the node's own counters.
func (s *Counters) decideAlone(now int64, one []counter.Request) {
	r := &one[0]
	if !hasTicket(r) {
		s.table.Charge(now, one)
		return
	}
	r.Ticket.ID.Serial |= aloneSerial
	if s.table.Charge(now, one); r.Allowed {
		s.tickets.wait(&operation{action: actionAdopt, settlement: &counter.Settlement{Ticket: r.Ticket, Group: r.Group, Charges: slotsOf(r.Charges, true)}})
	}
}

// slotsOf copies the charges of concurrency limits, or only those that had room.
func slotsOf(charges []counter.Charge, onlyTaken bool) (slots []counter.Charge) {
	for _, c := range charges {
		if c.Limit.Kind == counter.Concurrency && (c.Fits || !onlyTaken) {
			slots = append(slots, c)
		}
	}
	return slots
}

// settleOwnTicket ends or renews a ticket that is in the node's table, and says whether it was. It changes no cost.
func (s *Counters) settleOwnTicket(now int64, settlement *counter.Settlement) bool {
	if settlement.Ticket.ID.Serial&aloneSerial != 0 {
		s.tickets.moving.RLock()
		defer s.tickets.moving.RUnlock()
	}
	own := counter.Settlement{Ticket: settlement.Ticket, Renew: settlement.Renew}
	return s.table.Settle(now, &own) == nil && own.Done
}

// freeSlotsLater frees the slots of a settlement that Redis missed, whether or not it is tried again.
func (s *Counters) freeSlotsLater(parts []*operation) {
	for _, o := range parts {
		if slots := slotsOf(o.settlement.Charges, false); len(slots) > 0 && !o.settlement.Renew {
			s.tickets.wait(&operation{settlement: &counter.Settlement{Ticket: o.settlement.Ticket, Group: o.settlement.Group, Charges: slots}})
		}
	}
}

// handOverTickets does what has waited for the servers that are back. It moves the tickets that the node gave out
// alone to Redis, where any node can settle them.
func (s *Counters) handOverTickets() {
	shards := s.shards.Load()
	var due []*operation
	s.tickets.mu.Lock()
	s.tickets.waiting = slices.DeleteFunc(s.tickets.waiting, func(o *operation) bool {
		ready := shards.err(o.group(), o.settlement.Charges) == nil
		if ready {
			due = append(due, o)
		}
		return ready
	})
	s.tickets.mu.Unlock()
	for some := range slices.Chunk(due, operationsPerRun) {
		s.handOver(shards, some)
	}
}

func (s *Counters) handOver(shards *shardMap, due []*operation) {
	s.tickets.moving.Lock()
	defer s.tickets.moving.Unlock()
	now := s.now()
	var parts []*operation
	for _, o := range due {
		switch {
		case shards.err(o.group(), o.settlement.Charges) != nil:
			s.tickets.wait(o)
		case o.action != actionAdopt || s.takeFromTable(now, o.settlement):
			o.err = nil
			parts = append(parts, splitSettlement(shards, o)...)
		}
	}
	shards.do(now, parts...)
	for _, o := range parts {
		// An adoption that got no answer is not repeated: the ticket may have arrived, and been settled since.
		if o.err != nil && o.action != actionAdopt {
			s.tickets.wait(o)
		}
	}
}

// takeFromTable ends a ticket in the table, and says whether it was there. One that has lapsed loses its slots.
func (s *Counters) takeFromTable(now int64, adopted *counter.Settlement) bool {
	renewed, ended := counter.Settlement{Ticket: adopted.Ticket, Renew: true}, counter.Settlement{Ticket: adopted.Ticket}
	if s.table.Settle(now, &renewed) != nil || !renewed.Done {
		adopted.Ticket.Lifetime, adopted.Charges = 0, nil
	}
	return s.table.Settle(now, &ended) == nil && ended.Done
}
