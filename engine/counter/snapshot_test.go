package counter

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/limiterd/limiterd/engine/limit"
)

var (
	slowBucket = NewBucket("b", limit.Bucket{Rate: limit.RateOf(0.001), Burst: 9})
	fixedSeed  = Seed{1, 2, 3, 4}
)

// fullTable has state of every kind in one shard, and tickets.
func fullTable() (table *Table, parts []int) {
	table = NewTable(100, fixedSeed)
	for round := range int64(6) {
		requests := []Request{{Cost: 1, Wall: epoch, Ticket: Ticket{ID: TicketID{1, uint64(1 + round)}, Lifetime: 60 * minute}}}
		for _, l := range []*Limit{
			hourly(9), NewValve("v", limit.Valve{Threshold: limit.RateOf(1)}), slowBucket,
			NewQuota("q", limit.Quota{Count: 9, Period: limit.Month}), NewConcurrency("c", limit.Concurrency{Max: 9}),
		} {
			requests[0].Charges = append(requests[0].Charges, Charge{Key: caller(1), Limit: l})
		}
		table.Charge(epoch+round*minute, requests)
	}
	return table, []int{table.ShardOf(caller(1)), ticketPart}
}

// The file was written by release 0.1.0, after six minutes with one request in each, and 2 in six further windows.
func TestASnapshotOfVersion1RefillsNobody(t *testing.T) {
	snapshot, err := os.ReadFile("testdata/shard-version-1")
	table := NewTable(100, fixedSeed)
	if err == nil {
		err = table.Restore(table.ShardOf(caller(1)), snapshot)
	}
	if err != nil || table.Len() != 9 || table.Keyed() != 0 {
		t.Fatalf("%v, with %d entries of which %d are keyed", err, table.Len(), table.Keyed())
	}
	left := map[*Limit]int64{hourly(9): 2, slowBucket: 2}
	for i := range 6 {
		left[NewWindow(fmt.Sprint("w", i), hourly(9).Window)] = 6
	}
	for l, want := range left {
		if got := spend(table, epoch+6*minute, caller(1), 1, l).Charges[0].Remaining; got != want {
			t.Errorf("%s has %d left, want %d", l.Name, got, want)
		}
	}
}

func TestASnapshotCutShortIsDamagedAndALaterOneIsNot(t *testing.T) {
	table, parts := fullTable()
	for _, part := range parts {
		snapshot, _ := table.Snapshot(nil, part)
		if again, _ := restored(t, table).Snapshot(nil, part); !bytes.Equal(again, snapshot) {
			t.Errorf("the restored part %d differs", part)
		}
		twin := NewTable(100, fixedSeed)
		for n := range snapshot {
			if err := twin.Restore(part, snapshot[:n]); !errors.Is(err, ErrDamaged) || twin.Len() != 0 {
				t.Fatalf("%d of %d bytes: %v, with %d entries", n, len(snapshot), err, twin.Len())
			}
		}
		if snapshot[0]++; !errors.Is(twin.Restore(part, snapshot), ErrUnknownVersion) {
			t.Errorf("part %d of a later version was not refused as such", part)
		}
	}
}

func TestALongListOfTicketsIsSavedWhole(t *testing.T) {
	table, slots := NewTable(1e6, NewSeed()), NewConcurrency("c", limit.Concurrency{Max: limit.MaxCount})
	for n := range 5000 {
		charges := []Charge{{Key: caller(1), Limit: slots}, {Key: caller(2), Limit: slots}, {Key: caller(3), Limit: slots}}
		table.Charge(epoch, []Request{{Cost: 1, Charges: charges, Ticket: Ticket{ID: TicketID{1, uint64(1 + n)}, Lifetime: minute}}})
	}
	if got := restored(t, table).Tickets(); got != 15_000 {
		t.Errorf("%d entries came back", got)
	}
}

func FuzzRestore(f *testing.F) {
	table, parts := fullTable()
	for _, part := range parts {
		snapshot, _ := table.Snapshot(nil, part)
		f.Add(snapshot)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, part := range parts {
			twin := NewTable(100, fixedSeed)
			if twin.Restore(part, data) != nil {
				continue
			}
			again, _ := twin.Snapshot(nil, part)
			if bytes.Equal(again[:8], data[:8]) && !bytes.Equal(again, data) {
				t.Error("a snapshot was accepted, but not kept as it was")
			}
			spend(twin, epoch+9*minute, caller(1), 1, hourly(9), NewBucket("b", limit.Bucket{Rate: limit.RateOf(2), Burst: 3}))
			_ = twin.Settle(epoch+9*minute, &Settlement{Ticket: Ticket{ID: TicketID{1, 1}}}) // it never fails
			twin.Sweep(epoch+99*minute, part)
		}
	})
}
