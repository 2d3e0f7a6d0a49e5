// Package commit stores batches of usage on the primary: its own, and those of its followers.
package commit

import (
	"fmt"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// Keeper stores its share of a batch.
type Keeper interface {
	Add(tx *tables.Tx, batch *usage.Batch) error
}

// Committer is the usage.Sink that stores batches. It is safe for concurrent use.
type Committer struct {
	db      *tables.DB
	keepers []Keeper
}

// New returns a Committer that hands each batch to all keepers.
func New(db *tables.DB, keepers ...Keeper) *Committer { return &Committer{db, keepers} }

// Commit stores a batch in one transaction with its number, unless that number is stored already.
func (c *Committer) Commit(batch *usage.Batch) error {
	err := c.db.Update(func(tx *tables.Tx) error {
		fresh, err := tx.AddReceipt(batch)
		for i := 0; i < len(c.keepers) && fresh && err == nil; i++ {
			err = c.keepers[i].Add(tx, batch)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("store usage: %w", err)
	}
	return nil
}
