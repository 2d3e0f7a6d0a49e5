package redis

import (
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/limit"
)

// Settle implements counter.Counters, on the node's own table.
func (s *Counters) Settle(now int64, settlement *counter.Settlement) error {
	return s.table.Settle(now, settlement)
}

// KeepBuckets implements counter.Counters, on the node's own table.
func (s *Counters) KeepBuckets(now int64, slowest limit.Rate) { s.table.KeepBuckets(now, slowest) }

// TicketKey implements counter.Counters, with the node's own key.
func (s *Counters) TicketKey(issuer uint32) (counter.TicketKey, error) {
	return s.table.TicketKey(issuer)
}
