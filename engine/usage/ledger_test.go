package usage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/enginetest/seeded"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/activity"
	"github.com/limiterd/limiterd/engine/usage/billing"
	"github.com/limiterd/limiterd/engine/usage/record"
	"github.com/limiterd/limiterd/storage"
)

// spool is a follower's sink.
type spool struct{ batches [][]byte }

func (s *spool) Commit(b *usage.Batch) error {
	s.batches = append(s.batches, must(b.Encode()))
	return nil
}

type follower struct {
	spool
	*record.Recorder
	*record.Flusher
}

func newFollower() *follower {
	f := &follower{Recorder: record.NewRecorder(1000)}
	f.Flusher = record.NewFlusher(f.Recorder, &f.spool, usage.Host{Now: time.Now})
	return f
}

func TestBatchesCountOnceInAnyOrder(t *testing.T) {
	n := newNode(t, "2024-01-10 12:00:00", "acme")
	var batches [][]byte
	for range 2 {
		f := newFollower()
		for i := range 20 {
			now := n.now.Add(time.Duration(i) * time.Minute)
			f.Record(now, []engine.Decision{served(acme(), 3), served(ipv4(1), 2)})
			f.AddBreach(engine.Breach{Time: now, Identity: ipv4(1), Count: 1})
			n.ok(f.Flush(now))
		}
		batches = slices.Concat(batches, f.batches, f.batches)
	}
	seeded.Rand(4, 4).Shuffle(len(batches), func(i, j int) { batches[i], batches[j] = batches[j], batches[i] })
	for i, data := range batches {
		n.ok(n.Commit(must(usage.DecodeBatch(data))))
		if i%25 == 0 {
			n.crash(0)
		}
	}
	breaches := must(n.Breaches(activity.BreachFilter{}, all))
	equal(t, "samples, counts and breaches", [4]int64{n.requests("acme"), n.hourly(acme()), n.hourly(ipv4(1)), int64(len(breaches))}, [4]int64{120, 120, 80, 40})
}

func TestThePeakIsOverAllNodes(t *testing.T) {
	n, f := newNode(t, "2024-01-10 12:00:00", "acme"), newFollower()
	next := n.now.Add(time.Second)
	n.Record(next, []engine.Decision{served(acme(), 4)})
	n.send(served(acme(), 6))
	n.Record(next, []engine.Decision{denied(acme(), 4)})
	equal(t, "one node's peak", n.samples("acme")[0].PeakRPS, 8)
	n.pass(0)

	f.Record(n.now, []engine.Decision{served(acme(), 5)})
	n.ok(f.Flush(n.now))
	f.Record(n.now, []engine.Decision{served(acme(), 1)})
	n.ok(f.Flush(n.now))
	for _, data := range slices.Concat(f.batches[:1], f.batches) {
		n.ok(n.Commit(must(usage.DecodeBatch(data))))
	}
	equal(t, "the sample", n.samples("acme")[0], usage.Sample{Slot: usage.SlotOf(n.now), Requests: 20, Denied: 4, PeakRPS: 12})
}

func TestAFollowerMakesUpForAnAbsentPrimary(t *testing.T) {
	n, f := newNode(t, "2024-01-31 00:00:00", "acme", "quiet"), newFollower()
	quiet := served(acme(), 1)
	quiet.Identity.Name = "quiet"
	n.send(served(acme(), 1), quiet)
	for i := range 30 {
		now := n.now.Add(time.Duration(i) * time.Hour)
		f.Record(now, []engine.Decision{served(acme(), 300)})
		n.ok(f.Flush(now))
	}
	n.restart(30 * time.Hour)
	n.pass(0)
	equal(t, "slots down, as far as is known", n.months("quiet")[0].SlotsDown, 287)

	for _, data := range f.batches {
		n.ok(n.Commit(must(usage.DecodeBatch(data))))
	}
	n.crash(0)
	n.pass(0)
	busy, idle := n.months("acme")[0], n.months("quiet")[0]
	equal(t, "p95, slots down and revision", [3]int64{busy.P95Requests, busy.SlotsDown, busy.Revision}, [3]int64{300, 0, 2})
	equal(t, "another customer's slots down", idle.SlotsDown, 0)
	equal(t, "the log has the old figure", strings.Contains(n.log.String(), `"period":"2024-01","revision":2,"old_p95_requests":0,"p95_requests":300`), true)
}

func TestAFailingDiskLosesNoSample(t *testing.T) {
	for _, fault := range []string{"full", "doubtful"} {
		n := newNode(t, "2024-01-31 21:00:00", "acme")
		n.pass(0)
		n.disk.full.Store(fault == "full")
		n.disk.doubtful.Store(fault == "doubtful")
		for i := range int64(60) {
			n.send(served(acme(), 2), served(ipv4(1), 1))
			equal(t, "the flush fails", errors.Is(n.Flush(n.now), errDisk), true)
			equal(t, "samples while the disk is "+fault, n.requests("acme"), 2*(i+1))
			if i < 24 {
				equal(t, "counts while the disk is "+fault, n.hourly(ipv4(1)), i+1)
			}
			n.now = n.now.Add(slot)
		}
		n.now = n.now.Add(-time.Second)
		waiting := n.months("acme")[0]
		equal(t, "a month that cannot be stored is final", waiting.Final && fault == "full", false)

		dropped := n.DroppedHours()
		n.disk.full.Store(false)
		n.disk.doubtful.Store(false)
		n.restart(0)
		waiting.Final, waiting.Revision = true, 1
		equal(t, "the month", n.months("acme")[0], waiting)
		equal(t, "samples", n.requests("acme"), 120)
		// Of five hours, a full disk leaves the first batch and the last two.
		equal(t, "counts and dropped hours", [2]int64{n.hourly(ipv4(1)), int64(dropped)}, map[string][2]int64{"full": {1 + 24, 3}, "doubtful": {60, 0}}[fault])
	}
}

func TestReadersSeeEachRequestOnce(t *testing.T) {
	n := newNode(t, "2024-01-10 12:00:00", "acme")
	ctx, stop := context.WithCancel(t.Context())
	var flushing sync.WaitGroup
	defer flushing.Wait()
	defer stop()
	flushing.Go(func() {
		for ctx.Err() == nil {
			if err := n.Flush(n.now); err != nil {
				t.Error(err)
			}
		}
	})
	for sent := int64(4); sent <= 600; sent += 4 {
		var senders sync.WaitGroup
		for range 4 {
			senders.Go(func() { n.send(served(acme(), 1), served(ipv4(1), 1)) })
		}
		senders.Wait()
		equal(t, "samples and counts", [3]int64{n.requests("acme"), n.hourly(acme()), n.hourly(ipv4(1))}, [3]int64{sent, sent, sent})
	}
}

func TestACrashLosesSecondsOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, "2000-01-01 00:00:00", "acme")
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		n.clock = time.Now
		running.Go(func() { n.Flusher.Run(ctx) })
		time.Sleep(time.Second)
		flood(n.Recorder, time.Now(), 0, 5000)
		time.Sleep(20 * time.Second)
		n.Record(time.Now(), []engine.Decision{served(acme(), 9)})
		time.Sleep(2 * time.Second)
		stop()
		running.Wait()

		n.crash(0)
		equal(t, "samples", n.requests("acme"), 9)
		counts := slices.DeleteFunc(must(n.Busiest(usage.HourOf(n.now), nil, all)), func(c usage.Count) bool { return c.Identity == acme() })
		equal(t, "addresses", len(counts), 5000)
	})
}

func TestDamageIsAnErrorAndNeverANumber(t *testing.T) {
	when := usage.SlotOf(at("2024-01-20 00:00:00"))
	value := []byte("\x01\x14\x05\xc8\xd1\xf9\xd6\x03") // the 20th, with one sample of 123456793 requests
	for _, offset := range []int{-1, 4} {               // in the record's key, and in the count
		n := newNode(t, "2024-01-22 12:00:00", "acme")
		var rows []billing.Row
		for i := range usage.Slot(288) {
			rows = append(rows, billing.Row{Customer: "acme", Sample: usage.Sample{Slot: when + 288 + i, Requests: 1e6}})
		}
		must(n.Import(n.now, append(rows, billing.Row{Customer: "acme", Sample: usage.Sample{Slot: when, Requests: 123456793}}), billing.ImportOptions{}))

		file, content := must(os.OpenFile(n.db.Path(), os.O_WRONLY, 0)), must(os.ReadFile(n.db.Path()))
		for from := 0; bytes.Contains(content[from:], value); from += len(value) {
			from += bytes.Index(content[from:], value)
			must(file.WriteAt([]byte{content[from+offset] ^ 0x40}, int64(from+offset)))
		}
		n.ok(file.Close())
		_, samplesErr := n.Samples("acme", when, when+1, all)
		_, monthErr := n.Monthly(n.now, "acme", 0, all, all)
		if !errors.Is(samplesErr, storage.ErrDamaged) || !errors.Is(monthErr, storage.ErrDamaged) {
			t.Errorf("damage at %d: %v, %v", offset, samplesErr, monthErr)
		}
	}
}

// bbolt rewrites up to four large records together, and the file grows by that much whenever it has no free run as long.
// So the test needs enough customers for one such step to be a small share of the file.
func TestTheFileStopsGrowing(t *testing.T) {
	t.Parallel()
	var customers []string
	for i := 0; len(customers) < 24; i++ {
		if id := fmt.Sprint("c", i); usage.GroupOf(id) == 0 { // one group takes fewer transactions
			customers = append(customers, id)
		}
	}
	n := newNode(t, "2024-05-01 00:00:00", customers...) // so that the first half has the four longest months in a row
	n.putTier("silver", "Silver", 1e6, "")               // nothing here deletes events, so no customer is above its tier
	random := rand.New(rand.NewPCG(3, 3))
	var sizes []int64
	for range 90 {
		for i := range 4 * 288 {
			for _, id := range customers {
				d := denied(identity.Customer(id), 1e6+random.Int64N(9e6))
				d.Origin = binding("office")
				n.Record(n.now.Add(time.Duration(i)*slot), []engine.Decision{d})
			}
		}
		flood(n.Recorder, n.now, 0, 40)
		n.send(from("192.0.2.1", served(session(random.Uint64()), 1)))
		n.now = n.now.Add(4 * day)
		n.pass(0)
		sizes = append(sizes, n.db.Size())
	}
	// Retention has set in after half a year. Only the figures, which stay for good, may add to it then.
	if half, whole := sizes[44], sizes[89]; whole > half+half/10 {
		t.Errorf("the file grew from %d to %d bytes", half, whole)
	}
}
