package event

import "time"

// Retention is how long events are kept.
const Retention = 90 * 24 * time.Hour

// Query picks events from the log, in which each has a position. Positions start at 1, and rise in the order of commits.
type Query struct {
	// After is the position that the events follow in the chosen order, or 0 to start at the end.
	After       uint64
	NewestFirst bool
	// Customer is empty for all.
	Customer string
}

// DeliveryRecord is the stored state of one event's delivery to one address of a receiver.
type DeliveryRecord struct {
	Position uint64
	To       string
	Encoded  []byte
}
