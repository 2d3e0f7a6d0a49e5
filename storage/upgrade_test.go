package storage

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
)

// format1Folder has a database of format 1 with a rule, a shadow rule, and a record that no step knows.
func format1Folder(t *testing.T) (dir, path string) {
	dir = t.TempDir()
	path = filepath.Join(dir, FileName)
	noError(t, buildFile(path, func(raw *bolt.DB) error {
		return raw.Update(func(tx *bolt.Tx) error {
			rules := rootOf(tx).in("policy").in("rule")
			return errors.Join(
				rootOf(tx).in(metaBucket).put([]byte(formatKey), []byte("1")),
				rules.put([]byte("login"), []byte(`{"id":"login","position":1,"path":"/login","limit":{"count":5,"seconds":60}}`)),
				rules.put([]byte("watch"), []byte(`{"id":"watch","position":2,"shadow":true,"limit":{"count":1,"seconds":60}}`)),
				rootOf(tx).in(adminBucket).put([]byte("ann"), []byte("as it was")),
			)
		})
	}))
	return dir, path
}

func TestAStartMigratesACopyAndKeepsTheOldFile(t *testing.T) {
	dir, path := format1Folder(t)
	old := fileBytes(t, path)
	if report, err := Verify(path); err != nil || report.Format != 1 {
		t.Fatalf("verify gave %+v, %v", report, err)
	}
	db, store := openStore(t, dir)
	rules := store.Current().Rules()
	admins, err := db.Admins().Load()
	if len(rules) != 2 || !rules[0].Last || rules[1].Last || err != nil || string(admins[0]) != "as it was" {
		t.Errorf("rules %+v, admins %q, %v", rules, admins, err)
	}
	if db.MigratedFrom() != path+".format-1" || !bytes.Equal(fileBytes(t, path+".format-1"), old) {
		t.Errorf("the old file is not kept whole as %q", db.MigratedFrom())
	}
	noError(t, db.Close())
	if report, err := Verify(path); err != nil || report.Format != Format {
		t.Errorf("verify gave %+v, %v", report, err)
	}
	if again, _ := openStore(t, dir); again.MigratedFrom() != "" {
		t.Error("it migrated twice")
	}
}

func TestAMigrationGoesOnFromWhatAKillLeft(t *testing.T) {
	dir, path := format1Folder(t)
	noError(t, errors.Join(os.WriteFile(path+".new", []byte("half a copy"), 0o600), os.Link(path, path+".format-1")))
	openStore(t, dir)
	if left, _ := os.ReadDir(dir); len(left) != 2 {
		t.Errorf("the folder has %v", left)
	}
}

func TestASecondMigrationKeepsTheFirstOnesOldFile(t *testing.T) {
	dir, path := format1Folder(t)
	noError(t, os.WriteFile(path+".format-1", []byte("from before a restore"), 0o600))
	db, _ := openStore(t, dir)
	if db.MigratedFrom() != path+".format-1-2" || string(fileBytes(t, path+".format-1")) != "from before a restore" {
		t.Errorf("kept as %q", db.MigratedFrom())
	}
}

func TestADamagedFileIsNotMigrated(t *testing.T) {
	dir, path := format1Folder(t)
	spoilt := bytes.ReplaceAll(fileBytes(t, path), []byte("as it was"), []byte("as it is!"))
	noError(t, os.WriteFile(path, spoilt, 0o600))
	if _, err := Open(dir); !errors.Is(err, ErrDamaged) || !bytes.Equal(fileBytes(t, path), spoilt) {
		t.Errorf("got %v", err)
	}
}

// spoilLastRecord flips a bit in the last of 2,000 records in a bucket, and opens the file with a budget that ends before it.
func spoilLastRecord(t *testing.T, name string) (*DB, error) {
	db, err := Open(t.TempDir())
	noError(t, err)
	noError(t, db.update(func(root bucket) (err error) {
		for i := range uint64(2000) {
			err = errors.Join(err, root.in(name).put(numberKey(i), make([]byte, 100)))
		}
		return errors.Join(err, root.in(name).put([]byte("last"), []byte("the last record")))
	}))
	noError(t, db.Close())
	noError(t, os.WriteFile(db.Path(), bytes.ReplaceAll(fileBytes(t, db.Path()), []byte("last record"), []byte("lost record")), 0o600))
	db, _, err = openFile(db.Path(), os.O_RDWR, 16<<10)
	return db, err
}

func TestAStartInspectsAllThatItLoads(t *testing.T) {
	for _, name := range []string{policyBucket, adminBucket} {
		if _, err := spoilLastRecord(t, name); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNoWriteBuildsOnHistoryThatWasNotInspected(t *testing.T) {
	db, err := spoilLastRecord(t, "usage_samples")
	noError(t, err)
	defer db.Close()
	before := fileBytes(t, db.Path())
	if err := db.Admins().Save("ann", []byte("{}")); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "usage_samples") {
		t.Errorf("a write gave %v", err)
	}
	if err := db.Backup(t.Context(), func(io.Reader, int64) error { return nil }); !errors.Is(err, ErrDamaged) || !bytes.Equal(fileBytes(t, db.Path()), before) {
		t.Errorf("a backup gave %v, or the file changed", err)
	}
}
