package storage

import (
	"cmp"
	"errors"
	"slices"

	"github.com/limiterd/limiterd/engine/event"
	"github.com/limiterd/limiterd/engine/policy"
)

// The policy bucket holds one bucket for each policy.Kind, of JSON objects by id.
const (
	policyBucket          = "policy"
	deletedCustomerBucket = "deleted_customer"
	settingsKey           = "settings"
	revisionKey           = "revision" // in the meta bucket
)

// bulkChanges is the size from which a first import of bindings fills its pages. Half empty, they take twice the memory.
const bulkChanges = 100_000

// LoadPolicy reads the policy. A new database has the default one.
func (db *DB) LoadPolicy() (*policy.Policy, error) {
	var loaded *policy.Policy
	err := db.view(func(root bucket) error {
		// Decoding over the defaults gives a setting that is newer than the file its default.
		doc, kinds := policy.Document{Version: policy.DocumentVersion, Settings: policy.DefaultSettings()}, root.in(policyBucket)
		err := errors.Join(
			root.in(metaBucket).getJSON([]byte(revisionKey), &doc.Revision),
			kinds.in(string(policy.KindSettings)).getJSON([]byte(settingsKey), doc.Settings),
			allJSON(kinds.in(string(policy.KindTier)), &doc.Tiers),
			allJSON(kinds.in(string(policy.KindCustomer)), &doc.Customers),
			allJSON(kinds.in(deletedCustomerBucket), &doc.DeletedCustomers),
			allInBlocks(kinds.in(string(policy.KindBinding)), &doc.Bindings, bindingTexts),
			allInBlocks(kinds.in(string(policy.KindToken)), &doc.Tokens, tokenTexts),
			allJSON(kinds.in(string(policy.KindRule)), &doc.Rules),
		)
		if err != nil {
			return err
		}
		if loaded, err = doc.Policy(); err != nil {
			return damaged("%v", err)
		}
		return nil
	})
	return loaded, err
}

// CommitPolicy writes an edit, its audit entries and the events that it causes in one transaction. It implements policy.Journal.
func (db *DB) CommitPolicy(revision uint64, changes []policy.Change, audit []policy.AuditEntry) error {
	sorted := make([]*policy.Change, len(changes))
	for i := range changes {
		sorted[i] = &changes[i]
	}
	slices.SortFunc(sorted, func(a, b *policy.Change) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID)) })
	var events []event.Event
	if len(audit) > 0 {
		var err error
		if events, err = event.OfEdit(audit[0].Time, audit[0].Actor, changes); err != nil {
			return err
		}
	}
	return db.update(func(root bucket) error {
		kinds := root.in(policyBucket)
		if bindings := kinds.in(string(policy.KindBinding)); len(sorted) >= bulkChanges && bindings.isEmpty() {
			bindings.fillPages()
		}
		for _, c := range sorted {
			if err := writeChange(kinds, c); err != nil {
				return err
			}
		}
		return errors.Join(root.in(metaBucket).putJSON([]byte(revisionKey), revision), appendAudit(root, audit), appendEvents(root, events...))
	})
}

func writeChange(kinds bucket, c *policy.Change) error {
	objects, key := kinds.in(string(c.Kind)), []byte(cmp.Or(c.ID, settingsKey))
	if c.After != nil {
		return objects.putJSON(key, c.After)
	}
	if c.Remains != nil {
		if err := kinds.in(deletedCustomerBucket).putJSON(key, c.Remains); err != nil {
			return err
		}
	}
	return objects.delete(key)
}

func (b bucket) isEmpty() bool {
	if b.raw == nil {
		return true
	}
	key, _ := b.raw.Cursor().First()
	return key == nil
}
