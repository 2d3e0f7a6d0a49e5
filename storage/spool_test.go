package storage

import (
	"bytes"
	"testing"
	"time"
)

func TestAFullSpoolTakesMoreOnceItHasRoom(t *testing.T) {
	db, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	spool, _ := db.OpenSpool()
	fits := func() bool { return spool.AddWithin(10, time.Now(), []byte("sixsix")) == nil }
	if first, second, third := fits(), fits(), fits(); !first || !second || third {
		t.Errorf("batches of 6 bytes within 10: %t, %t, %t", first, second, third)
	}
	if spool, _ = db.OpenSpool(); fits() {
		t.Error("a restart made room")
	}
	if err := spool.Drop(0); err != nil || !fits() {
		t.Errorf("a delivery made no room: %v", err)
	}
}

func TestSpoolKeepsItsOrderAndBacklogOverARestart(t *testing.T) {
	dir, start := t.TempDir(), time.Unix(1_800_000_000, 0)
	open := func() (*DB, *Spool) {
		db, err := Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		spool, err := db.OpenSpool()
		if err != nil {
			t.Fatal(err)
		}
		return db, spool
	}
	add := func(spool *Spool, second int, batch string) {
		if err := spool.Add(start.Add(time.Duration(second)*time.Second), []byte(batch)); err != nil {
			t.Fatal(err)
		}
	}
	take := func(spool *Spool, count, size int, want string, wantLeft int, wantAge time.Duration) {
		t.Helper()
		batches, last, err := spool.Oldest(count, size)
		if err == nil {
			err = spool.Drop(last)
		}
		left, age := spool.Backlog(start.Add(time.Minute))
		if got := string(bytes.Join(batches, nil)); err != nil || got != want || left != wantLeft || age != wantAge {
			t.Fatalf("took %q, leaving %d that are %s old: %v", got, left, age, err)
		}
	}

	db, spool := open()
	for i, batch := range []string{"a", "b", "cc", "d"} {
		add(spool, 10*i, batch)
	}
	take(spool, 2, 100, "ab", 2, 40*time.Second)
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}

	db, spool = open()
	defer db.Close()
	add(spool, 0, "e") // the clock has stepped back
	take(spool, 100, 1, "cc", 2, 30*time.Second)
	take(spool, 100, 100, "de", 0, 0)
}
