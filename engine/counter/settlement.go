package counter

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
)

// Ticket stands for an admitted request that is not yet settled. The zero Ticket is none.
type Ticket struct {
	ID TicketID
	// Lifetime is how long its slots are held if it is neither settled nor renewed.
	Lifetime int64
}

// TicketID tells a ticket from all others.
type TicketID struct {
	Issuer uint32 // of the node's TicketKey
	Serial uint64 // rises with time
}

// TicketKey is the secret with which one node signs its tickets.
type TicketKey [sha256.Size]byte

// Issuer names the key in public. It is never 0.
func (k TicketKey) Issuer() uint32 {
	sum := sha256.Sum256(k[:])
	return max(binary.BigEndian.Uint32(sum[:]), 1)
}

// ErrUnknownIssuer reports a ticket's issuer that is no node.
var ErrUnknownIssuer = errors.New("no node has that key for tickets")

// TicketKey implements Counters. The key comes from the seed, so it lasts as long as the tickets in a snapshot do.
func (t *Table) TicketKey(issuer uint32) (TicketKey, error) {
	key := TicketKey(sha256.Sum256(appendWords([]byte("ticket key"), t.seed[:]...)))
	if issuer != 0 && issuer != key.Issuer() {
		return TicketKey{}, ErrUnknownIssuer
	}
	return key, nil
}

// Settlement ends a ticket: it frees the slots, and changes what the request cost.
type Settlement struct {
	// Ticket has a Lifetime only with Renew. With no ID, Change is simply applied.
	Ticket Ticket
	// Charges are those that the request spent, in concurrency limits and in limits that count cost.
	Charges []Charge
	// Change is the final cost less the first.
	Change int64
	// Wall is the Unix time of the request, and WallNow that of the settlement.
	Wall, WallNow int64
	Group         uint16
	// Renew asks instead that a ticket which has not lapsed lives for another Lifetime.
	Renew bool

	// Done is the result. It is false, and nothing has changed, if the ticket is settled already or forgotten.
	// Otherwise the charge of a quota whose total has changed has the new total as Used.
	Done bool

	entry Entry // a buffer
}

// Settle implements Counters, and never fails.
func (t *Table) Settle(now int64, s *Settlement) error {
	if s.Renew {
		s.Done = t.renewTicket(now, s.Ticket)
		return nil
	}
	if s.Done = s.Ticket.ID == (TicketID{}) || t.endTicket(now, s.Ticket.ID); !s.Done || s.Change == 0 {
		return nil
	}
	for i := range s.Charges {
		if c := &s.Charges[i]; !c.Limit.PerRequest {
			t.locateCharge(s.Wall, c)
			t.update(now, s.WallNow, c, func(from *shard) *Entry {
				from.load(c, &s.entry)
				s.entry.Adjust(s.entry.Now, s, c)
				return &s.entry
			})
		}
	}
	return nil
}
