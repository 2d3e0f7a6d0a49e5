package storage

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/limiterd/limiterd/engine/counter"
)

func TestADamagedNameInASnapshotIsDroppedAndCounted(t *testing.T) {
	head := SnapshotHead{Seed: counter.NewSeed()}
	data, _ := counter.NewTable(10, head.Seed).Snapshot(nil, 123)
	shards := []SnapshotPart{{123, data}}
	db, _ := openStore(t, t.TempDir())
	noError(t, db.SaveSnapshot(head, shards))
	sound := fileBytes(t, db.Path())

	for was, is := range map[string]string{"123\x00": "122\x00", "23\x00": "2s\x00", "state": "statu", "head": "heae"} {
		dir := t.TempDir()
		noError(t, os.WriteFile(filepath.Join(dir, FileName), bytes.ReplaceAll(sound, []byte(was), []byte(is)), 0o600))
		db, _ := openStore(t, dir)
		for _, first := range []bool{true, false} {
			_, _, dropped, err := db.LoadSnapshot(10)
			if err != nil || (dropped > 0) != first {
				t.Errorf("with %q for %q, the first load: %v; it dropped %d: %v", is, was, first, dropped, err)
			}
			noError(t, db.SaveSnapshot(head, shards))
		}
	}
}

func TestASnapshotOfALaterReleaseIsRefusedAndKept(t *testing.T) {
	seed := counter.NewSeed()
	later, _ := counter.NewTable(10, seed).Snapshot(nil, 123)
	later[0]++
	for version, parts := range map[uint64][]SnapshotPart{counter.SnapshotVersion + 1: nil, counter.SnapshotVersion: {{123, later}}} {
		db, _ := openStore(t, t.TempDir())
		noError(t, db.SaveSnapshot(SnapshotHead{Version: version, Seed: seed}, parts))
		for range 2 {
			if _, _, dropped, err := db.LoadSnapshot(10); !errors.Is(err, counter.ErrUnknownVersion) || dropped > 0 {
				t.Errorf("under a head of version %d it dropped %d: %v", version, dropped, err)
			}
		}
	}
}
