package storage

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/limiterd/limiterd/engine/policy"
)

func TestBackupIsTheMomentItWasTaken(t *testing.T) {
	dir, path := t.TempDir(), filepath.Join(t.TempDir(), "backup.db")
	db, store := openStore(t, dir)
	fillPolicy(t, store, 500)
	gone := errors.New("the client has gone")
	if err := db.Backup(t.Context(), func(io.Reader, int64) error { return gone }); !errors.Is(err, gone) || !db.LastBackup().IsZero() {
		t.Fatalf("a failed backup gave %v, and counts as taken at %v", err, db.LastBackup())
	}
	noError(t, db.Backup(t.Context(), func(content io.Reader, _ int64) error {
		noError(t, errorOf(store.Update("ann", func(d *policy.Draft) error { return d.DeleteCustomer("acme") })))
		return copyFile(path, content)
	}))
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the folder has %v", left)
	}
	noError(t, db.Close())
	if reopened, _ := openStore(t, dir); reopened.LastBackup().IsZero() {
		t.Error("the backup's time was forgotten")
	}

	elsewhere := filepath.Join(t.TempDir(), "missing")
	if kept, err := Restore(path, elsewhere); kept != "" || err != nil {
		t.Fatalf("kept %q, %v", kept, err)
	}
	if _, restored := openStore(t, elsewhere); restored.Current().Counts().Bindings != 500 {
		t.Errorf("restored %+v", restored.Current().Counts())
	}
}

func TestRestoreKeepsWhatItReplaces(t *testing.T) {
	dir, backup, sound := t.TempDir(), filepath.Join(t.TempDir(), "backup.db"), soundFile(t)
	path, old := filepath.Join(dir, FileName), []byte("a damaged database")
	noError(t, errors.Join(os.WriteFile(path, old, 0o600), os.WriteFile(backup, sound[:len(sound)/2], 0o400)))
	if _, err := Restore(backup, dir); !errors.Is(err, ErrDamaged) || !bytes.Equal(fileBytes(t, path), old) {
		t.Fatalf("a cut backup gave %v", err)
	}
	noError(t, errors.Join(os.Remove(backup), os.WriteFile(backup, sound, 0o400)))
	owner := os.Geteuid()
	if owner == 0 {
		owner = 61184
		noError(t, os.Chown(dir, owner, owner))
	}
	for _, want := range [][]byte{old, sound} { // twice, most likely in one second
		kept, err := Restore(backup, dir)
		if err != nil || !bytes.Equal(fileBytes(t, kept), want) || !bytes.Equal(fileBytes(t, path), sound) {
			t.Fatalf("kept %q, %v", kept, err)
		}
	}
	if info, _ := os.Stat(path); info.Mode() != 0o600 || int(info.Sys().(*syscall.Stat_t).Uid) != owner {
		t.Errorf("mode %v, owner %d", info.Mode(), info.Sys().(*syscall.Stat_t).Uid)
	}
}

func TestOpenDatabaseIsLocked(t *testing.T) {
	backup := filepath.Join(t.TempDir(), "backup.db")
	noError(t, os.WriteFile(backup, soundFile(t), 0o600))
	for name, try := range map[string]func(dir string) error{
		"open":    func(dir string) error { return errorOf(Open(dir)) },
		"verify":  func(dir string) error { return errorOf(Verify(filepath.Join(dir, FileName))) },
		"restore": func(dir string) error { return errorOf(Restore(backup, dir)) },
		"compact": func(dir string) error { _, _, err := Compact(filepath.Join(dir, FileName)); return err },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			openStore(t, dir)
			if err := try(dir); !errors.Is(err, ErrLocked) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestCompactShrinksAndKeepsEveryRecord(t *testing.T) {
	db, store := openStore(t, t.TempDir())
	fillPolicy(t, store, 5000)
	noError(t, errorOf(store.Update("ann", func(d *policy.Draft) error { return d.DeleteCustomer("acme") })))
	noError(t, db.Close())
	want := dumpFile(t, db.Path())
	before, after, err := Compact(db.Path())
	if err != nil || after > before/4 || after != int64(len(fileBytes(t, db.Path()))) || dumpFile(t, db.Path()) != want {
		t.Errorf("from %d to %d bytes, %v", before, after, err)
	}
}

func TestOnlySnapshotsMayBeDamaged(t *testing.T) {
	db, _ := openStore(t, t.TempDir())
	noError(t, db.update(func(root bucket) error { return root.in(snapshotBucket).raw.Put([]byte("shard"), []byte("unsealed")) }))
	noError(t, db.Close())
	if report, err := Verify(db.Path()); err != nil || report.DamagedSnapshots != 1 {
		t.Errorf("%+v, %v", report, err)
	}
}

func TestRestoreFollowsALinkToTheDatabase(t *testing.T) {
	dir, elsewhere, backup := t.TempDir(), filepath.Join(t.TempDir(), "linked.db"), filepath.Join(t.TempDir(), "backup.db")
	sound := soundFile(t)
	noError(t, errors.Join(os.WriteFile(backup, sound, 0o600), os.WriteFile(elsewhere, []byte("old"), 0o600), os.Symlink(elsewhere, filepath.Join(dir, FileName))))
	if _, err := Restore(backup, dir); err != nil || !bytes.Equal(fileBytes(t, elsewhere), sound) {
		t.Errorf("the link's target was not restored: %v", err)
	}
}
