// Package commit stores batches of usage on the primary: its own, and those of its followers.
package commit

import (
	"fmt"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// Writer stores its share of a batch.
type Writer interface {
	Add(tx *tables.Tx, batch *usage.Batch) error
}

// Committer is the usage.Sink that stores batches. It is safe for concurrent use.
type Committer struct {
	db      *tables.DB
	writers []Writer
}

// New returns a Committer that hands each batch to all writers.
func New(db *tables.DB, writers ...Writer) *Committer { return &Committer{db, writers} }

// Commit stores a batch in one transaction with its number, unless that number is stored already.
func (c *Committer) Commit(batch *usage.Batch) error {
	err := c.db.Update(func(tx *tables.Tx) error {
		fresh, err := tx.AddReceipt(batch)
		for i := 0; i < len(c.writers) && fresh && err == nil; i++ {
			err = c.writers[i].Add(tx, batch)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("store usage: %w", err)
	}
	return nil
}
