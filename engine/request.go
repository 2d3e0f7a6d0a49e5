package engine

import (
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/limit"
	"github.com/limiterd/limiterd/engine/rules"
)

// MaxCost is the most that a request can cost.
const MaxCost = limit.MaxCount

// Field is a header or a key of a request.
type Field = rules.Header

// Request is one request to the operator's API. Its strings may share memory with a buffer that the caller
// reuses: the engine keeps none of them.
type Request struct {
	identity.Evidence
	Method, Host string
	Path         string // as the client sent it; it may have a query
	// Headers need only be those that Engine.Headers names. Keys are values that the app gives rules to count by.
	Headers, Keys []Field
	// Cost is 0 for the default: what the rules say, or else 1.
	Cost int64
	// TicketBuffer, if it is set, has the ticket's text appended to it, so that a ticket allocates nothing.
	TicketBuffer *[]byte
	// Peek asks whether the cost would pass and what remains, and changes nothing.
	Peek bool
	// NotPreflight marks an OPTIONS request that is known not to be a CORS preflight.
	NotPreflight bool

	// CanSettle says that the sender learns when the request ends. Only then do concurrency limits apply, and a
	// request that meets one gets a ticket.
	CanSettle bool
	// Settle is CanSettle, and asks for a ticket in any case.
	Settle bool
	// SettleOnce is Settle for a sender in this process, which gives the ticket to Engine.SettleOnce at most once,
	// and to nobody else. Unless it holds slots, such a ticket is neither signed nor remembered.
	SettleOnce bool
}

func (r *Request) canSettle() bool { return r.CanSettle || r.Settle || r.SettleOnce }
