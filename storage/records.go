package storage

import (
	"bytes"
	"errors"
	"slices"

	"github.com/limiterd/limiterd/engine/policy"
)

// These hold what package admin/auth encodes.
const (
	adminBucket       = "admins"
	apiTokenBucket    = "api_tokens"
	oidcSessionBucket = "oidc_sessions"
)

// Records is a small bucket that its owner loads whole, and whose changes are audited.
type Records struct {
	db   *DB
	name string
}

// Admins is the admins, by name.
func (db *DB) Admins() Records { return Records{db, adminBucket} }

// APITokens is the API tokens, by id.
func (db *DB) APITokens() Records { return Records{db, apiTokenBucket} }

// OIDCSessions is the sessions that began at the OpenID provider, by person.
func (db *DB) OIDCSessions() Records { return Records{db, oidcSessionBucket} }

// Load returns every record, in the order of their keys.
func (r Records) Load() ([][]byte, error) {
	var records [][]byte
	err := r.db.view(func(root bucket) error {
		return root.in(r.name).scan(nil, nil, func(_, value []byte) error {
			records = append(records, bytes.Clone(value))
			return nil
		})
	})
	return records, err
}

// Save writes a record, or deletes it if record is nil, in one transaction with its audit entries.
func (r Records) Save(key string, record []byte, audit ...policy.AuditEntry) error {
	return r.db.update(func(root bucket) error {
		if record == nil {
			return errors.Join(root.in(r.name).delete([]byte(key)), appendAudit(root, audit))
		}
		return errors.Join(root.in(r.name).put([]byte(key), record), appendAudit(root, audit))
	})
}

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
