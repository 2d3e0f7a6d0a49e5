package engine

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash"
	"slices"
	"sync/atomic"

	"github.com/limiterd/limiterd/engine/counter"
)

// A ticket is a receipt and its signature, in base64. That of a request with SettleOnce and no slots is the bare
// receipt, whose first byte is not one of base64's.
const signatureSize = 16

var ticketEncoding = base64.RawURLEncoding.Strict()

// ErrBadTicket reports text that is not a ticket of this installation.
var ErrBadTicket = errors.New("limiterd did not issue this ticket")

// ticketIssuer numbers one node's tickets.
type ticketIssuer struct {
	keys   counter.Counters
	id     uint32
	key    counter.TicketKey
	serial atomic.Uint64
}

func newTicketIssuer(keys counter.Counters) *ticketIssuer {
	key, _ := keys.TicketKey(0) // a node always has its own
	return &ticketIssuer{keys: keys, id: key.Issuer(), key: key}
}

// next follows the clock, so that no serial is given again after a restart.
func (t *ticketIssuer) next(micros int64) counter.TicketID {
	const perMicrosecond = 1024
	for {
		last := t.serial.Load()
		if serial := max(last+1, uint64(micros)*perMicrosecond); t.serial.CompareAndSwap(last, serial) {
			return counter.TicketID{Issuer: t.id, Serial: serial}
		}
	}
}

// ticketing is a workspace's part in issuing and reading tickets.
type ticketing struct {
	issuer  *ticketIssuer
	wanted  []wantedTicket
	signers map[uint32]hash.Hash // by issuer
	sum     [sha256.Size]byte

	settlement counter.Settlement
	slotLimits []counter.Limit
}

// wantedTicket is a request of this call that gets a ticket if it is allowed.
type wantedTicket struct {
	index int
	tier  string
}

// prepareTicket follows the choice of a request's charges.
func (w *workspace) prepareTicket(p *compiledPolicy, r *Request, request *counter.Request) {
	if w.takesSlots || r.Settle && !r.SettleOnce {
		request.Ticket = counter.Ticket{ID: w.issuer.next(w.micros), Lifetime: p.ticketLifetime}
	} else if !r.SettleOnce {
		return
	}
	w.wanted = append(w.wanted, wantedTicket{index: len(w.requests) - 1, tier: w.caller.Tier})
}

func (w *workspace) issueTickets(requests []Request, decisions []Decision) {
	for _, wanted := range w.wanted {
		if i := wanted.index; decisions[i].Allowed {
			w.issueTicket(requests[i].TicketBuffer, &decisions[i], &w.requests[i], wanted.tier)
		}
	}
}

func (w *workspace) issueTicket(buffer *[]byte, d *Decision, r *counter.Request, tier string) {
	receipt := receipt{
		id: r.Ticket.ID, wall: r.Wall, cost: r.Cost, group: r.Group, exempt: d.Exempt,
		source: d.Source, identity: d.Identity, site: d.Site, origin: d.Origin, tier: tier,
	}
	w.text = receipt.append(w.text[:0], r.Charges)
	if buffer == nil {
		buffer = new([]byte)
	}
	start := len(*buffer)
	if r.Ticket.ID == (counter.TicketID{}) {
		*buffer = append(*buffer, w.text...)
	} else {
		signature, _ := w.sign(w.issuer.id, w.text) // its own key is at hand
		w.text = append(w.text, signature...)
		*buffer = ticketEncoding.AppendEncode(*buffer, w.text)
	}
	d.Ticket = asString((*buffer)[start:])
	d.HoldsSlots = slices.ContainsFunc(r.Charges, func(c counter.Charge) bool { return c.Limit.Kind == counter.Concurrency && c.Fits })
}

// sign gives a signature that is good until the next call.
func (t *ticketing) sign(issuer uint32, receipt []byte) ([]byte, error) {
	signer := t.signers[issuer]
	if signer == nil {
		key := t.issuer.key
		if issuer != t.issuer.id {
			var err error
			if key, err = t.issuer.keys.TicketKey(issuer); err != nil {
				return nil, err
			}
		}
		if t.signers == nil {
			t.signers = map[uint32]hash.Hash{}
		}
		signer = hmac.New(sha256.New, key[:])
		t.signers[issuer] = signer
	}
	signer.Reset()
	signer.Write(receipt)
	return signer.Sum(t.sum[:0])[:signatureSize], nil
}

// verify gives the receipt of a ticket that some node has signed.
func (w *workspace) verify(ticket string) (receipt []byte, err error) {
	w.text, err = ticketEncoding.AppendDecode(w.text[:0], asBytes(ticket))
	size := len(w.text) - signatureSize
	if err != nil || size < receiptHeader {
		return nil, ErrBadTicket
	}
	receipt = w.text[:size]
	switch signature, err := w.sign(binary.BigEndian.Uint32(receipt[1:]), receipt); {
	case errors.Is(err, counter.ErrUnknownIssuer), err == nil && !hmac.Equal(signature, w.text[size:]):
		return nil, ErrBadTicket
	default:
		return receipt, err
	}
}
