package storage

// Package admin/portal/link encodes what this holds.
const linkBucket = "portal_links"

// Links is the links to the portal, by id.
func (db *DB) Links() Records { return Records{db, linkBucket} }
