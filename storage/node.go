package storage

import (
	"bytes"
	"crypto/rand"
)

// The node bucket holds what a node knows of its place among several. A follower's edits to its copy of the policy
// have a bucket of their own, so that adding one does not rewrite the page that holds the whole copy.
const (
	nodeBucket        = "node"
	installationKey   = "installation"
	policyCopyKey     = "policy_copy"
	policyEditsBucket = "policy_copy_edits"
)

// Installation is a random id for this database and its backups, made when it is first asked for.
func (db *DB) Installation() (id string, _ error) {
	err := db.view(func(root bucket) error { return root.in(nodeBucket).getJSON([]byte(installationKey), &id) })
	if err == nil && id == "" {
		id = rand.Text()
		err = db.SetInstallation(id)
	}
	return id, err
}

// SetInstallation makes this database stand in for another.
func (db *DB) SetInstallation(id string) error {
	return db.update(func(root bucket) error { return root.in(nodeBucket).putJSON([]byte(installationKey), id) })
}

// SavePolicyCopy keeps a follower's copy of the primary's policy, as JSON, apart from the database's own policy.
// It drops the edits to the last copy.
func (db *DB) SavePolicyCopy(whole any) error {
	return db.update(func(root bucket) error {
		if err := root.in(policyEditsBucket).deleteRange(nil, nil); err != nil {
			return err
		}
		return root.in(nodeBucket).putJSON([]byte(policyCopyKey), whole)
	})
}

// AddPolicyEdits keeps edits to the copy, after those that it has.
func (db *DB) AddPolicyEdits(edits [][]byte) error {
	return db.update(func(root bucket) error {
		b := root.in(policyEditsBucket).fillPages()
		last, err := b.lastNumber()
		for i := 0; i < len(edits) && err == nil; i++ {
			err = b.put(numberKey(last+1+uint64(i)), edits[i])
		}
		return err
	})
}

// LoadPolicyCopy leaves whole as it is if none was saved.
func (db *DB) LoadPolicyCopy(whole any) (edits [][]byte, _ error) {
	err := db.view(func(root bucket) error {
		if err := root.in(nodeBucket).getJSON([]byte(policyCopyKey), whole); err != nil {
			return err
		}
		return root.in(policyEditsBucket).scan(nil, nil, func(_, edit []byte) error {
			edits = append(edits, bytes.Clone(edit))
			return nil
		})
	})
	return edits, err
}
