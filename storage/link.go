package storage

import "slices"

// Package admin/portal/link encodes what this holds.
const linkBucket = "portal_links"

// Links is the links to the portal, by id.
func (db *DB) Links() Records { return Records{db, linkBucket} }

// Delete deletes many records in one transaction, with no audit entry.
func (r Records) Delete(keys []string) error {
	return r.db.update(func(root bucket) error {
		records := root.in(r.name)
		for _, key := range slices.Sorted(slices.Values(keys)) {
			if err := records.delete([]byte(key)); err != nil {
				return err
			}
		}
		return nil
	})
}
