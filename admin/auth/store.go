package auth

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
)

// Store makes one kind of record durable.
type Store interface {
	Load() ([][]byte, error)
	// Save writes a record, or deletes it if it is nil, together with the audit entries.
	Save(key string, record []byte, audit ...policy.AuditEntry) error
}

func loadJSON[T any](store Store, what string) ([]*T, error) {
	stored, err := store.Load()
	if err != nil {
		return nil, err
	}
	records := make([]*T, len(stored))
	for i, data := range stored {
		records[i] = new(T)
		if err := json.Unmarshal(data, records[i]); err != nil {
			return nil, fmt.Errorf("cannot read the record of %s: %w", what, err)
		}
	}
	return records, nil
}

func saveJSON(store Store, key string, record any, audit ...policy.AuditEntry) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return store.Save(key, data, audit...)
}

func auditEntry(now time.Time, actor, action string, kind policy.Kind, object string, before, after any) policy.AuditEntry {
	return policy.AuditEntry{Time: now, Actor: actor, Action: action, Kind: kind, Object: object, Count: 1, Before: before, After: after}
}
