// Package counter keeps limit state, and charges a request to all its limits or to none.
// Instants and waits are in microseconds, as in package limit.
package counter

import "github.com/limiterd/limiterd/engine/limit"

// Counters is a store of limit state: a Table, or one that several nodes share. It is safe for concurrent use.
type Counters interface {
	// Charge decides the requests in order, and writes the results into them.
	Charge(now int64, requests []Request)
	// Settle ends or renews a ticket, and writes the result into the settlement.
	Settle(now int64, s *Settlement) error
	// Reset forgets the state of a request's charges.
	Reset(request *Request) error
	// KeepBuckets says that an edit has just slowed some bucket. State that is not full by now must be kept until it
	// would be full at the slowest rate, since its caller may come back to that.
	KeepBuckets(now int64, slowest limit.Rate)
	// TicketKey finds the key that an issuer signs its tickets with, or fails with ErrUnknownIssuer.
	// The issuer 0 stands for this node.
	TicketKey(issuer uint32) (TicketKey, error)
}

// Request is a cost to charge to every one of Charges, or to none.
type Request struct {
	// Charges names each piece of state at most once. A valve comes before the limits that it switches on.
	Charges []Charge
	// Cost is 1 or more. Where all the limits are CountOnly quotas, it may also be a negative refund.
	Cost int64
	// Wall is the Unix time of the request, which picks the period of each quota.
	Wall int64
	// Ticket is remembered if the request is allowed. A request that meets a concurrency limit needs one.
	Ticket Ticket
	// Group is the partition of the caller's own state, and of the ticket.
	Group uint16
	// Peek asks for the outcomes and changes nothing.
	Peek bool

	// Allowed is the result: no charge denies.
	Allowed bool
}

// Charge is one limit of one caller, and its result. The numbers of a charge that fits assume that the
// request was allowed, unless it is a peek.
type Charge struct {
	// Key is whose state is charged. A store that has no room for it puts here the key that it charged instead.
	Key Key
	// Fallback takes the place of a Keyed key for which there is no room.
	Fallback Key
	Limit    *Limit

	limit.Outcome
	// At is the store's time of the charge, by which a refund finds its place in a window.
	At int64
	// Group is the same in any two charges of the same state, so a store may partition by it.
	Group uint16
	// Dormant is set in place of an outcome on a WhileTripped limit whose valve is closed.
	Dormant bool

	work chargeWork
}

// Denies says whether this charge stops its request.
func (c *Charge) Denies() bool {
	return c.Overruns() && !c.Limit.Shadow
}

// Overruns says whether this charge stops its request, or would if its limit were not a shadow.
func (c *Charge) Overruns() bool {
	return !c.Fits && !c.Dormant && !c.Limit.CountOnly && c.Limit.Kind != Valve
}

// Spends says whether this charge uses up some of its limit if its request is allowed.
func (c *Charge) Spends() bool { return c.Fits || c.Limit.CountOnly }

// LastSize is the size of the limit that the state was last charged under. It is 0 if the store does not know.
func (c *Charge) LastSize() int64 { return c.work.lastSize }

// Key tells one caller from another. The zero Key is the allowance that newcomers share when a Table is full.
type Key struct {
	Hi, Lo uint64
	Tag    uint16 // keeps different kinds of caller apart
}

// KeyedTag marks the Tag of a key that is made of values that anyone can invent, such as a header's.
const KeyedTag = 1 << 14

// Keyed says whether the key has KeyedTag. Such state may take only a part of a Table.
func (k Key) Keyed() bool { return k.Tag&KeyedTag != 0 }
