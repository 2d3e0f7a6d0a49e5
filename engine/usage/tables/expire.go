package tables

import (
	"bytes"
	"cmp"
	"context"

	"github.com/limiterd/limiterd/engine/usage"
)

// deletionsAtOnce keeps transactions short.
const deletionsAtOnce = 1000

// Expire deletes a table's records before a key. If the table keeps its length in the total of its own name, Expire
// keeps that true, and also deletes the oldest records past maxLength.
func (db *DB) Expire(ctx context.Context, table usage.Table, end []byte, maxLength int64) error {
	pacer := db.Pacer(ctx)
	for more := true; more && ctx.Err() == nil; pacer.Pause() {
		err := db.Update(func(tx *Tx) error {
			length, err := tx.Total(string(table))
			if err != nil {
				return err
			}
			var keys [][]byte
			err = tx.Scan(table, nil, false, func(key, _ []byte) bool {
				if bytes.Compare(key, end) >= 0 && length-int64(len(keys)) <= maxLength {
					return false
				}
				keys = append(keys, bytes.Clone(key))
				return len(keys) < deletionsAtOnce
			})
			more = len(keys) == deletionsAtOnce
			for _, key := range keys {
				err = cmp.Or(err, tx.Delete(table, key))
			}
			if err != nil || length == 0 || len(keys) == 0 {
				return err
			}
			return tx.PutTotal(string(table), length-int64(len(keys)))
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
