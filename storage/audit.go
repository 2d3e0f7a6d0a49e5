package storage

import (
	"github.com/limiterd/limiterd/engine/policy"
)

// auditBucket holds JSON entries by their id, in 8 bytes.
const auditBucket = "audit"

// AppendAudit records admin writes that are not edits of the policy. It gives the entries their ids.
func (db *DB) AppendAudit(entries ...policy.AuditEntry) error {
	return db.update(func(root bucket) error { return appendAudit(root, entries) })
}

func appendAudit(root bucket, entries []policy.AuditEntry) error {
	log := root.in(auditBucket).fillPages()
	last, err := log.lastNumber()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		last++
		entry.ID, entry.Time = last, entry.Time.UTC()
		if err := log.putJSON(numberKey(last), entry); err != nil {
			return err
		}
	}
	return nil
}

// ScanAudit visits the entries that follow the id after, or all if that is 0, until visit returns false.
func (db *DB) ScanAudit(after uint64, newestFirst bool, visit func(policy.AuditEntry) bool) error {
	return db.view(func(root bucket) error {
		return root.in(auditBucket).scanNumbered(after, newestFirst, func(id uint64, value []byte) error {
			var entry policy.AuditEntry
			if err := decodeJSON(numberKey(id), value, &entry); err != nil {
				return err
			}
			if !visit(entry) {
				return errStop
			}
			return nil
		})
	})
}
