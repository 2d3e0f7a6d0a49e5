package storage

import (
	"errors"
	"fmt"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"
)

// view runs fn in a read transaction. What fn reads is valid only until it returns.
func (db *DB) view(fn func(root bucket) error) error { return db.transact(db.bolt.View, fn) }

// update runs fn in a write transaction, which is on disk when update returns nil.
func (db *DB) update(fn func(root bucket) error) error {
	if err := db.inspected(); err != nil {
		return fmt.Errorf("%s takes no writes: %w", db.Path(), err)
	}
	if !stillNamed(db.file) {
		return fmt.Errorf("%s has been moved, replaced or deleted, so a write would be lost at the next start", db.Path())
	}
	return db.transact(db.bolt.Update, fn)
}

// transact survives a page that went bad after the start, which bbolt meets with
// a panic or a memory fault. Inside fn, that only fails the transaction. While
// beginning or committing it leaves bbolt in an unknown state, so nothing more is asked of it.
func (db *DB) transact(run func(func(*bolt.Tx) error) error, fn func(bucket) error) error {
	if db.broken.Load() {
		return fmt.Errorf("%s: %w", db.Path(), damaged("an earlier transaction crashed"))
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	var err error
	known := db.buckets.Load() // before the transaction begins, so that it has them all
	var found []string
	crash := catch(func() error {
		err = run(func(tx *bolt.Tx) error {
			return catch(func() error {
				if err := checkBuckets(tx, known); err != nil {
					return err
				}
				err := fn(rootOf(tx))
				if tx.Writable() || known == nil {
					found = bucketNames(tx)
				}
				return err
			})
		})
		return nil
	})
	if err == nil && crash == nil && found != nil {
		db.buckets.Store(&found)
	}
	if crash != nil {
		db.broken.Store(true)
		err = crash
	}
	if errors.Is(err, ErrDamaged) {
		return fmt.Errorf("%s: %w", db.Path(), err)
	}
	return err
}

func bucketNames(tx *bolt.Tx) (names []string) {
	c := tx.Cursor()
	for name, _ := c.First(); name != nil; name, _ = c.Next() {
		names = append(names, string(name))
	}
	return names
}

// checkBuckets notices a bucket that has gone. A name has no checksum, and a missing bucket reads as empty.
func checkBuckets(tx *bolt.Tx, known *[]string) error {
	if known == nil {
		return nil
	}
	for _, name := range *known {
		if tx.Bucket([]byte(name)) == nil {
			return damaged("bucket %q has gone", name)
		}
	}
	return nil
}

func catch(fn func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged("%v", cause)
		}
	}()
	return fn()
}
