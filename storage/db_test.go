package storage

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/limiterd/limiterd/engine/enginetest/seeded"
	"github.com/limiterd/limiterd/engine/policy"
)

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openStore opens the database in dir, and at the end of the test verifies it.
func openStore(t testing.TB, dir string) (*DB, *policy.Store) {
	t.Helper()
	db, err := Open(dir)
	noError(t, err)
	t.Cleanup(func() {
		noError(t, db.Close())
		_, err := Verify(db.Path())
		noError(t, err)
	})
	p, err := db.LoadPolicy()
	noError(t, err)
	return db, policy.NewStore(p, db, time.Now)
}

// fillPolicy commits objects of every kind, with that many bindings.
func fillPolicy(t testing.TB, store *policy.Store, bindings int) {
	t.Helper()
	_, hash := policy.NewSecret()
	_, err := store.Update("ann", func(d *policy.Draft) error {
		settings := *d.Settings()
		settings.AnonymousHourly, settings.TrustedProxies = nil, nil
		err := errors.Join(
			errorOf(d.PutSettings(settings)),
			errorOf(d.PutTier(policy.Tier{Name: "Pro", RPS: new(1.0 / 3)})),
			errorOf(d.PutCustomer(policy.Customer{Name: "Acme <é>", ID: "acme", Tier: "pro"})),
			errorOf(d.PutCustomer(policy.Customer{Name: "Gone"})),
			errorOf(d.PutToken(policy.Token{Publisher: "p", SHA256: hash})),
			errorOf(d.PutRule(policy.Rule{Limit: policy.Window(0, 0)})),
		)
		for i := range bindings {
			err = errors.Join(err, errorOf(d.PutBinding(policy.Binding{CIDR: fmt.Sprintf("%d.%d.%d.0/24", 10+i>>16, i>>8&255, i&255), Customer: "acme"})))
		}
		return err
	})
	noError(t, err)
	_, err = store.Update("ann", func(d *policy.Draft) error {
		return errors.Join(d.DeleteCustomer("gone"), errorOf(d.PutRule(policy.Rule{Position: 1, Last: true})))
	})
	noError(t, err)
}

func errorOf[T any](_ T, err error) error { return err }

func fileBytes(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	noError(t, err)
	return data
}

// soundFile is the bytes of a database with branch pages, inline buckets, overflow and free pages.
func soundFile(t testing.TB) []byte {
	t.Helper()
	db, store := openStore(t, t.TempDir())
	fillPolicy(t, store, 120)
	return fileBytes(t, db.Path())
}

// dump reads every record through bbolt, as a running daemon would.
func dump(b *bolt.Bucket, into *bytes.Buffer) {
	c := b.Cursor()
	for key, value := c.First(); key != nil; key, value = c.Next() {
		if inner := b.Bucket(key); inner != nil {
			dump(inner, into)
		} else {
			fmt.Fprintf(into, "%q %q %v\n", key, value, bytes.Equal(b.Get(key), value))
		}
	}
}

func dumpFile(t testing.TB, path string) string {
	t.Helper()
	raw, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true})
	noError(t, err)
	defer raw.Close()
	var all bytes.Buffer
	noError(t, raw.View(func(tx *bolt.Tx) error {
		dump(tx.Cursor().Bucket(), &all)
		return <-tx.Check()
	}))
	return all.String()
}

func TestPolicyComesBackWhole(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "folder")
	db, store := openStore(t, dir)
	fillPolicy(t, store, 300)
	noError(t, db.Close())
	again, reopened := openStore(t, dir)
	want, _ := json.Marshal(store.Current())
	if got, _ := json.Marshal(reopened.Current()); !bytes.Equal(got, want) {
		t.Errorf("got %.600s\nwant %.600s", got, want)
	}
	if info, _ := os.Stat(db.Path()); info.Mode() != 0o600 || !db.Created() || again.Created() {
		t.Errorf("mode %v, created %v then %v", info.Mode(), db.Created(), again.Created())
	}
}

func TestAuditPagesBothWays(t *testing.T) {
	db, _ := openStore(t, t.TempDir())
	noError(t, db.AppendAudit(make([]policy.AuditEntry, 2)...))
	noError(t, db.Admins().Save("ann", []byte("{}"), make([]policy.AuditEntry, 2)...))
	for _, c := range []struct {
		after       uint64
		newestFirst bool
		want        string
	}{{0, false, "123"}, {2, false, "34"}, {4, false, ""}, {0, true, "432"}, {3, true, "21"}, {1, true, ""}, {9, true, "432"}} {
		got := ""
		noError(t, db.ScanAudit(c.after, c.newestFirst, func(e policy.AuditEntry) bool {
			got += fmt.Sprint(e.ID)
			return len(got) < 3
		}))
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestBadFileIsRefusedByNameAndLeftAsFound(t *testing.T) {
	sound, page := soundFile(t), os.Getpagesize()
	zeroed := func(from, to int) []byte {
		data := bytes.Clone(sound)
		clear(data[from:to])
		return data
	}
	written := func(fn func(*bolt.Tx) error) []byte {
		path := filepath.Join(t.TempDir(), "other.db")
		noError(t, buildFile(path, func(raw *bolt.DB) error { return raw.Update(fn) }))
		return fileBytes(t, path)
	}
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"empty":           {nil, "empty"},
		"text":            {[]byte("hello"), "header"},
		"one page":        {sound[:page], "cut off"},
		"half":            {sound[:len(sound)/2], "truncated"},
		"zeroed":          {zeroed(0, len(sound)), "header"},
		"second header":   {zeroed(page, 2*page), "second header"},
		"zeroed data":     {zeroed(2*page, len(sound)), "overwritten"},
		"changed value":   {bytes.ReplaceAll(sound, []byte(`"tier":"pro"`), []byte(`"tier":"prn"`)), "checksum"},
		"renamed bucket":  {bytes.ReplaceAll(sound, []byte("policy"), []byte("policx")), "checksum"},
		"another program": {written(func(*bolt.Tx) error { return nil }), "no format version"},
		"newer": {written(func(tx *bolt.Tx) error {
			return errors.Join(rootOf(tx).in("aaa").raw.Put([]byte("new"), []byte("seal")), rootOf(tx).in(metaBucket).put([]byte(formatKey), fmt.Append(nil, Format+1)))
		}), "newer limiterd"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, FileName)
		noError(t, os.WriteFile(path, c.data, 0o600))
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		if left, _ := os.ReadDir(dir); len(left) != 1 || !bytes.Equal(fileBytes(t, path), c.data) {
			t.Errorf("%s: the folder changed", name)
		}
	}
}

func TestFlippedBitIsRefusedOrHarmless(t *testing.T) {
	data, path, page := soundFile(t), filepath.Join(t.TempDir(), FileName), os.Getpagesize()
	noError(t, os.WriteFile(path, data, 0o600))
	want, random, refused := dumpFile(t, path), seeded.Rand(5, 6), 0
	for i := range 1500 {
		// Half go to the start of a page, where the structure is.
		at, bit := random.IntN(len(data)/page)*page+random.IntN([]int{page, 64}[i%2]), byte(1)<<random.IntN(8)
		data[at] ^= bit
		if _, err := inspectFile(bytes.NewReader(data), int64(len(data)), wholeFile); errors.Is(err, ErrDamaged) {
			refused++
		} else if noError(t, os.WriteFile(path, data, 0o600)); dumpFile(t, path) != want {
			t.Fatalf("bit %#x of byte %d changed the records unnoticed", bit, at)
		}
		data[at] ^= bit
	}
	if refused < 500 {
		t.Errorf("only %d flips were refused", refused)
	}
}

// The inspection is stricter than bbolt's own check, so it must accept whatever bbolt writes.
func TestInspectionAcceptsAnyHistoryOfWrites(t *testing.T) {
	db, _ := openStore(t, t.TempDir())
	db.bolt.NoSync = true
	random := seeded.Rand(7, 8)
	for range 300 {
		noError(t, db.update(func(root bucket) (err error) {
			name := fmt.Sprint(random.IntN(3))
			b, first, deleting := root.in("churn").in(name), random.IntN(1000), random.IntN(2) == 0
			for i := range random.IntN(1000) {
				if key := fmt.Appendf(nil, "%04d", (first+i)%1000); deleting {
					err = errors.Join(err, b.delete(key))
				} else {
					err = errors.Join(err, b.put(key, make([]byte, random.IntN(1<<random.IntN(14)))))
				}
			}
			if random.IntN(20) == 0 {
				return root.in("churn").raw.DeleteBucket([]byte(name))
			}
			return err
		}))
		noError(t, errorOf(inspectFile(db.file, db.Size(), wholeFile)))
	}
}

func TestDamageAfterTheStartIsAnError(t *testing.T) {
	for _, size := range []int{2 * os.Getpagesize(), 0} {
		dir := t.TempDir()
		noError(t, os.WriteFile(filepath.Join(dir, FileName), soundFile(t), 0o600))
		db, err := Open(dir)
		noError(t, err)
		noError(t, os.Truncate(db.Path(), int64(size)))
		for range 2 {
			if err := db.AppendAudit(policy.AuditEntry{}); !errors.Is(err, ErrDamaged) {
				t.Errorf("at %d bytes, writing gave %v", size, err)
			}
			if _, err := db.LoadPolicy(); !errors.Is(err, ErrDamaged) {
				t.Errorf("at %d bytes, reading gave %v", size, err)
			}
		}
		noError(t, db.Close())
	}
}

func TestDamageAfterTheStartDoesNotHideRecords(t *testing.T) {
	key := func(i int) []byte { return fmt.Appendf(nil, "key%04d", i) }
	db, err := Open(t.TempDir())
	noError(t, err)
	defer db.Close()
	noError(t, db.update(func(root bucket) (err error) {
		for i := range 300 {
			err = errors.Join(err, root.in("history").put(key(i), make([]byte, 50)))
		}
		return err
	}))
	// Each key is spoilt in turn, up and down: the bucket's name, those of the records, and their copies in a branch page.
	for _, at := range regexp.MustCompile(`history|key\d{4}`).FindAllIndex(fileBytes(t, db.Path()), -1) {
		for _, change := range []byte{1, 255} {
			spot, was := int64(at[1]-3), []byte{0}
			noError(t, errorOf(db.file.ReadAt(was, spot)))
			noError(t, errorOf(db.file.WriteAt([]byte{was[0] + change}, spot)))
			for from := 0; from < 300; from += 30 {
				for _, scan := range []func(bucket, []byte, []byte, func(_, _ []byte) error) error{bucket.scan, bucket.scanBack} {
					seen := 0
					err := db.view(func(root bucket) error {
						return scan(root.in("history"), key(from), key(from+30), func(_, _ []byte) error { seen++; return nil })
					})
					if seen != 30 && !errors.Is(err, ErrDamaged) {
						t.Fatalf("with byte %d changed, a scan from %d saw %d records: %v", spot, from, seen, err)
					}
				}
			}
			noError(t, errorOf(db.file.WriteAt(was, spot)))
		}
	}
}

func TestABucketThatATransactionHasEmptiedCanBeRead(t *testing.T) {
	db, _ := openStore(t, t.TempDir())
	each := func(b bucket, do func(bucket, []byte) error) (err error) {
		for i := range 300 {
			err = errors.Join(err, do(b, fmt.Append(nil, i)))
		}
		return err
	}
	noError(t, db.update(func(root bucket) error {
		return each(root.in("history"), func(b bucket, key []byte) error { return b.put(key, make([]byte, 50)) })
	}))
	noError(t, db.update(func(root bucket) error {
		b, unexpected := root.in("history"), func(key, _ []byte) error { return fmt.Errorf("%s is still there", key) }
		return errors.Join(each(b, bucket.delete), b.scan([]byte("1"), nil, unexpected), b.scanBack(nil, nil, unexpected))
	}))
}

func TestWriteToADeletedFileIsNotAcknowledged(t *testing.T) {
	db, err := Open(t.TempDir())
	noError(t, err)
	defer db.Close()
	noError(t, os.Remove(db.Path()))
	if err := db.AppendAudit(policy.AuditEntry{}); err == nil || !strings.Contains(err.Error(), "deleted") {
		t.Errorf("got %v", err)
	}
}

func FuzzInspection(f *testing.F) {
	f.Add(soundFile(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := inspectFile(bytes.NewReader(data), int64(len(data)), wholeFile); err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewer) {
			t.Fatal(err)
		}
	})
}

func BenchmarkCommit100000Bindings(b *testing.B) {
	for b.Loop() {
		_, store := openStore(b, b.TempDir())
		fillPolicy(b, store, 100_000)
	}
}

func BenchmarkAmong100000Bindings(b *testing.B) {
	db, store := openStore(b, b.TempDir())
	fillPolicy(b, store, 100_000)
	edits := 0
	b.Run("edit", func(b *testing.B) {
		for b.Loop() {
			edits++
			noError(b, errorOf(store.Update("ann", func(d *policy.Draft) error {
				return errorOf(d.PutBinding(policy.Binding{CIDR: fmt.Sprintf("2001:db8::%x:%x", edits>>16, edits&0xffff), Customer: "acme"}))
			})))
		}
	})
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			noError(b, errorOf(db.LoadPolicy()))
		}
	})
}

func BenchmarkOpen500MB(b *testing.B) {
	dir := b.TempDir()
	db, err := Open(dir)
	noError(b, err)
	db.bolt.NoSync, db.bolt.NoGrowSync = true, true
	for i := 0; db.Size() < 500<<20; i++ {
		noError(b, db.update(func(root bucket) (err error) {
			history, value := root.in(fmt.Sprint("history", i%3)).fillPages(), make([]byte, 600)
			for j := range 10_000 {
				err = errors.Join(err, history.put(numberKey(uint64(i<<20+j)), value))
			}
			return err
		}))
	}
	for b.Loop() {
		noError(b, db.Close())
		db, err = Open(dir)
		noError(b, err)
	}
	noError(b, db.Close())
}
