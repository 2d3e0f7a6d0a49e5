package usage

import "github.com/limiterd/limiterd/engine/event"

// Store is where usage is kept: tables of values, ordered by key, with transactions.
type Store interface {
	View(func(Tx) error) error
	// Update commits everything that the function wrote, durably, or nothing if it fails.
	Update(func(Tx) error) error
}

// Tx is a transaction. The bytes that it gives are good until it ends, and must not be changed. It answers
// with an error, never a value, where a record is damaged.
type Tx interface {
	// Get gives nil if there is no such key.
	Get(table Table, key []byte) ([]byte, error)
	// Put copies the key and the value.
	Put(table Table, key, value []byte) error
	Delete(table Table, key []byte) error
	// Scan visits the records from a key on or, backwards, those before it, for as long as visit says true.
	// A nil key means all. The table must not change meanwhile.
	Scan(table Table, from []byte, backwards bool, visit func(key, value []byte) bool) error
	// AppendEvents adds to the log of events.
	AppendEvents(events ...event.Event) error
}

// Table names a set of records. One that was never written to is empty.
type Table string
