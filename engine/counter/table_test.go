package counter

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/limiterd/limiterd/engine/enginetest/seeded"
	"github.com/limiterd/limiterd/engine/limit"
)

const (
	epoch  = 1_800_000_000 * limit.Second
	minute = 60 * limit.Second
)

func hourly(count int64) *Limit {
	return NewWindow("hourly", limit.Window{Count: count, Seconds: 3600})
}

func caller(n int) Key { return Key{Lo: uint64(n), Tag: 1} }

func spend(table *Table, now int64, key Key, cost int64, limits ...*Limit) Request {
	requests := []Request{{Cost: cost}}
	for _, l := range limits {
		requests[0].Charges = append(requests[0].Charges, Charge{Key: key, Limit: l})
	}
	table.Charge(now, requests)
	return requests[0]
}

func sweepAll(table *Table, now int64) {
	for index := range Parts {
		table.Sweep(now, index)
	}
}

func restored(t *testing.T, table *Table) *Table {
	t.Helper()
	twin := NewTable(int(table.capacity), table.seed)
	for index := range Parts {
		snapshot, _ := table.Snapshot(nil, index)
		if err := twin.Restore(index, snapshot); err != nil {
			t.Fatal(err)
		}
	}
	return twin
}

// The model is the promise itself: a list of every admitted hit, with its true time.
func TestWindowKeepsItsPromiseThroughSweepsAndRestarts(t *testing.T) {
	type hit struct{ at, cost int64 }
	for seed := range uint64(40) {
		random := seeded.Rand(seed, 0)
		window := limit.Window{Count: random.Int64N(300), Seconds: []int64{1, 7, 60, 3600, limit.MaxWindowSeconds}[seed%5]}
		l, length := NewWindow("w", window), window.Seconds*limit.Second
		table, now := NewTable(100, Seed{1, seed, 3, 4}), int64(epoch)
		var admitted [3][]hit
		within := func(who int, span int64) (sum int64) {
			for _, h := range admitted[who] {
				if now-h.at < span {
					sum += h.cost
				}
			}
			return sum
		}
		for step := range 1500 {
			now += random.Int64N(length / (1 + int64(step/250*60)))
			who, cost := random.IntN(3), 1+random.Int64N(4)
			if step%100 == 99 {
				sweepAll(table, now)
				table = restored(t, table)
			}
			r := spend(table, now, caller(who), cost, l)
			if r.Allowed {
				admitted[who] = append(admitted[who], hit{now, cost})
			}
			got, least, most := r.Charges[0], within(who, length+1), within(who, length+length/60+1)
			if used := window.Count - got.Remaining; used < least || used > most || r.Allowed && got.Wait <= 0 || !r.Allowed && cost <= got.Remaining {
				t.Fatalf("seed %d, step %d: %+v with %d to %d used of %d", seed, step, got.Outcome, least, most, window.Count)
			}
			if r.Allowed || got.Wait == limit.Never || step%10 != 0 {
				continue
			}
			if now += got.Wait; spend(table, now-1, caller(who), cost, l).Allowed || !spend(table, now, caller(who), cost, l).Allowed {
				t.Fatalf("seed %d, step %d: %d µs is not the shortest wait", seed, step, got.Wait)
			}
			admitted[who] = append(admitted[who], hit{now, cost})
		}
	}
}

func TestConcurrentRequestsOverSeveralShardsAdmitExactlyTheLimit(t *testing.T) {
	table, own, shared := NewTable(1e6, NewSeed()), hourly(1000), NewWindow("site", limit.Window{Count: 25, Seconds: 3600})
	var admitted atomic.Int64
	var all sync.WaitGroup
	for n := range 200 {
		all.Go(func() {
			r := []Request{{Cost: 1, Charges: []Charge{{Key: caller(1 + n), Limit: own}, {Key: caller(999), Limit: shared}}}}
			if table.Charge(epoch, r); r[0].Allowed {
				admitted.Add(1)
			}
		})
	}
	all.Wait()
	if admitted.Load() != 25 || table.Len() != 26 {
		t.Errorf("%d admitted into %d entries, want 25 and 26", admitted.Load(), table.Len())
	}
}

func TestAFloodNeverFreesALimitedCaller(t *testing.T) {
	for _, capacity := range []int{50, 20_000} {
		table, l := NewTable(capacity, Seed{1, 2, 3, 4}), hourly(20)
		customer := NewBucket("tier", limit.Bucket{Rate: limit.RateOf(0.001), Burst: 1000})
		customer.Pinned = true
		spend(table, epoch, caller(1), 20, l)
		spend(table, epoch, caller(2), 1, customer)
		newcomerPassed := 0
		for n := range 60_000 {
			spend(table, epoch, caller(10+n), 1, l)
			if n > 30_000 && spend(table, epoch, caller(3), 1, l).Allowed {
				newcomerPassed++
			}
		}
		if spend(table, epoch, caller(1), 1, l).Allowed || spend(table, epoch, caller(2), 1000, customer).Allowed {
			t.Errorf("capacity %d: the flood freed a limited caller, or refilled a customer", capacity)
		}
		if table.Len() != capacity || table.Evicted() < int64(60_000-capacity) || newcomerPassed > 25 {
			t.Errorf("capacity %d: %d entries, %d evicted, a newcomer passed %d times", capacity, table.Len(), table.Evicted(), newcomerPassed)
		}
	}
}

func TestNewcomersShareOneAllowanceWhenNobodyCanGo(t *testing.T) {
	table, l := NewTable(10, NewSeed()), hourly(3)
	for n := range 10 {
		spend(table, epoch, caller(1+n), 3, l)
	}
	admitted := 0
	for n := range 100 {
		if spend(table, epoch, caller(100+n), 1, l).Allowed {
			admitted++
		}
	}
	if admitted != 3 || table.Evicted() != 0 {
		t.Errorf("%d newcomers admitted and %d entries evicted, want 3 and 0", admitted, table.Evicted())
	}
}

func TestADenialUnderALoweredLimitProtectsTheEntry(t *testing.T) {
	table := NewTable(1, NewSeed())
	spend(table, epoch, caller(1), 7, hourly(10))
	spend(table, epoch, caller(1), 1, hourly(5))
	spend(table, epoch, caller(2), 1, hourly(5))
	if spend(table, epoch, caller(1), 1, hourly(5)).Allowed {
		t.Error("a newcomer freed the limited caller")
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestIdleCallersGiveTheirMemoryBack(t *testing.T) {
	const callers = 200_000
	table, l := NewTable(1e7, NewSeed()), hourly(3600)
	empty := liveHeap()
	for round := range int64(4) {
		for n := range callers {
			spend(table, epoch+round*minute, caller(1+n), 1, l)
		}
		if each := (liveHeap() - empty) / callers; round == 0 && each > 36 || each > 80 {
			t.Errorf("%d bytes a caller after %d minutes", each, round+1)
		}
	}
	sweepAll(table, epoch+120*minute)
	if left := liveHeap() - empty; table.Len() != 0 || left > callers {
		t.Errorf("%d entries and %d bytes are left", table.Len(), left)
	}
}
