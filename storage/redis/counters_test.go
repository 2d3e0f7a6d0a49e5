package redis

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/limit"
)

// syncAll lets the nodes hear each other, one SyncPeriod later.
func syncAll(t *testing.T, nodes ...*node) {
	t.Helper()
	for _, n := range nodes {
		n.time.Add(SyncPeriod.Microseconds())
		eventually(t, "a sync", func() bool { return n.Sync(t.Context()) == nil })
		n.time.Add(1)
	}
}

func TestConcurrentChecksAdmitExactlyTheLimitAndShareRoundTrips(t *testing.T) {
	s := startServer(t, "redis-server")
	nodes, limit := []*node{s.newNode(), s.newNode(), s.newNode()}, hourly(100)
	var allowed atomic.Int64
	var checks sync.WaitGroup
	s.Signal(syscall.SIGSTOP)
	for i := range 600 {
		checks.Go(func() {
			if nodes[i%3].charge(1, limit).Allowed {
				allowed.Add(1)
			}
		})
	}
	queued := func(n *node) int {
		p := n.shards.Load().of(0)
		p.mu.Lock()
		defer p.mu.Unlock()
		return len(p.queue)
	}
	for i := 0; i < 100 && queued(nodes[0]) < 100; i++ {
		time.Sleep(time.Millisecond)
	}
	s.Signal(syscall.SIGCONT)
	if checks.Wait(); allowed.Load() != 100 || s.scriptRuns() >= 600 {
		t.Errorf("%d were allowed, in %d runs of the script", allowed.Load(), s.scriptRuns())
	}
}

func TestAKnownDenialNeedsNoRoundTrip(t *testing.T) {
	s := startServer(t, "redis-server")
	a, b, limit := s.newNode(), s.newNode(), hourly(1)
	a.charge(1, limit)
	first := b.charge(1, limit)
	before := s.scriptRuns()
	b.time.Add(second / 4)
	if r := b.charge(1, limit); r.Allowed || r.Charges[0].Wait != first.Charges[0].Wait-second/4 || s.scriptRuns() != before {
		t.Fatalf("%+v, after %d more runs", r, s.scriptRuns()-before)
	}

	raised := hourly(2)
	if !b.charge(1, raised).Allowed || b.charge(1, raised).Allowed {
		t.Error("a raised limit did not admit one more at once")
	}
	must(t, a.Reset(new(requestOf(1, 1, raised))))
	syncAll(t, b)
	own := []counter.Request{requestOf(1, 0, raised)}
	if b.table.Charge(b.time.Load(), own); own[0].Charges[0].Remaining != 2 {
		t.Error("a reset on another node did not reach this node's own counters")
	}
	if !b.charge(1, raised).Allowed {
		t.Error("a reset on another node did not lift the denial")
	}
}

func TestADenialEndsWithItsWait(t *testing.T) {
	n, limit := startServer(t, "redis-server").newNode(), bucket(1, 1, 0)
	n.charge(1, limit)
	n.time.Add(n.charge(1, limit).Charges[0].Wait)
	if !n.charge(1, limit).Allowed {
		t.Error("a caller who waited as told was denied")
	}
}

func TestTheValveSeesAllNodesWithoutARoundTripEach(t *testing.T) {
	s := startServer(t, "redis-server")
	limits, idle := evaluation(200), s.newNode() // a depth of 1,000
	var nodes []*node
	for range 12 {
		n := s.newNode()
		for range 100 {
			if r := n.charge(1, limits...); !r.Allowed || !r.Charges[1].Dormant {
				t.Fatalf("well below the valve: %+v", r)
			}
		}
		nodes = append(nodes, n)
	}
	tripped := func(n *node) bool { return n.charge(0, limits[0]).Charges[0].Wait > 0 }
	if probes := 1 + len(nodes); tripped(idle) || s.scriptRuns() != probes {
		t.Fatalf("tripped: %t, after %d runs", tripped(idle), s.scriptRuns())
	}

	syncAll(t, nodes...)
	if syncAll(t, idle); !tripped(idle) {
		t.Fatal("a node that had none of the traffic does not see the trip")
	}
	if idle.charge(201, limits...).Allowed {
		t.Error("the customer is not held to its tier")
	}

	must(t, nodes[11].Reset(new(requestOf(1, 1, limits...))))
	syncAll(t, idle)
	if members, _ := s.Do("SCARD", trippedKey).AsInt64(); tripped(idle) || members != 0 {
		t.Errorf("after a reset: tripped %t, %d listed", tripped(idle), members)
	}
}

func TestATrickleReachesTheValve(t *testing.T) {
	s := startServer(t, "redis-server")
	n, limits := s.newNode(), evaluation(200)
	n.charge(1, limits...)
	for range smallSumTurns {
		syncAll(t, n)
	}
	if runs, probes := s.scriptRuns(), 1+smallSumTurns; runs != probes+1 {
		t.Errorf("%d runs of the script", runs)
	}
}

func TestABatchTripsAValveWhereOneNodeWould(t *testing.T) {
	n, limits := startServer(t, "redis-server").newNode(), evaluation(10)
	var requests []counter.Request
	for range 100 {
		requests = append(requests, requestOf(1, 1, limits...))
	}
	n.Charge(n.time.Load(), requests)
	for i, r := range requests {
		if r.Allowed != (i < 60) || r.Charges[0].Tripped != (i == 50) {
			t.Fatalf("request %d: %+v", i, r)
		}
	}
}

func TestNodesWhoseClocksDifferAgree(t *testing.T) {
	s := startServer(t, "redis-server")
	a, b := s.newNode(), s.newNode()
	a.clock, b.clock = testClock{}, testClock{}
	b.time.Add(5 * 60 * minute)
	window, tokens := hourly(3), bucket(1.0/3600, 3, epoch)
	for i, n := range []*node{a, b, a, b, a} {
		for _, l := range []*counter.Limit{window, tokens} {
			if c := n.charge(1, l).Charges[0]; c.Fits != (i < 3) || c.Wait < 55*minute || c.Wait > 61*minute {
				t.Errorf("request %d to %s: %+v", i, l.Name, c.Outcome)
			}
		}
	}
}

func TestAStepBackOfTheServersClockLocksNobodyOut(t *testing.T) {
	n, limit := startServer(t, "redis-server").newNode(), bucket(1, 1, 0)
	for i, at := range []int64{60 * minute, 0, second} {
		requests := []counter.Request{requestOf(1, 1, limit)}
		if (scriptOnly{n.Counters}).Charge(epoch+at, requests); requests[0].Allowed != (i != 1) {
			t.Errorf("request %d: %+v", i, requests[0])
		}
	}
}

func TestEveryKeyExpiresAndNoneTooSoon(t *testing.T) {
	s := startServer(t, "redis-server")
	n := s.newNode()
	n.clock = testClock{}
	valve := evaluation(1)
	n.charge(6, valve...)
	for l, least := range map[*counter.Limit]time.Duration{
		hourly(5): 61 * time.Minute, counter.NewBucket("slow", bucket(0.01, 5, 0).Bucket): 500 * time.Second, valve[0]: time.Minute,
	} {
		start := time.Now()
		key := stateOf(&n.charge(5, l).Charges[0], epoch).key(1)
		if left, _ := s.Do("PTTL", key).AsInt64(); time.Duration(left+1)*time.Millisecond+time.Since(start) < least {
			t.Errorf("%s expires in %d ms", l.Name, left)
		}
	}
	syncAll(t, n)
	keys, _ := s.Do("KEYS", "*").AsStrSlice()
	for _, key := range keys {
		if left, _ := s.Do("PTTL", key).AsInt64(); left == -1 {
			t.Errorf("%s has no expiry", key)
		}
	}
}

func TestANodeDecidesAloneAndRemembersWhoWasAtTheirLimit(t *testing.T) {
	faults := map[string]struct{ cause, cure func(*server) }{
		"hang": {
			func(s *server) { s.Signal(syscall.SIGSTOP) },
			func(s *server) { s.Signal(syscall.SIGCONT) },
		},
		"READONLY": {func(s *server) { s.Do("REPLICAOF", "127.0.0.1", "0") }, func(s *server) { s.Do("REPLICAOF", "NO", "ONE") }},
		"OOM":      {func(s *server) { s.Do("CONFIG", "SET", "maxmemory", "1") }, func(s *server) { s.Do("CONFIG", "SET", "maxmemory", "0") }},
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			s := startServer(t, "redis-server")
			a, b, window, tokens := s.newNode(), s.newNode(), hourly(10), bucket(0.001, 10, 0)
			var changes []error
			b.changed = func(cause error) { changes = append(changes, cause) }
			a.charge(8, window, tokens)
			b.charge(1, window, tokens)

			fault.cause(s)
			if name == "hang" {
				b.timeout = 40 * time.Millisecond
			}
			if !b.charge(1, window, tokens).Allowed || b.charge(1, window).Allowed || b.charge(1, tokens).Allowed {
				t.Error("the node did not go on from what all nodes had used")
			}
			if b.Sync(t.Context()) == nil || b.Reset(new(requestOf(1, 1, window))) == nil {
				t.Error("a sync or a reset worked without Redis")
			}

			fault.cure(s)
			b.timeout = time.Minute
			syncAll(t, b)
			if len(changes) != 2 || changes[0] == nil || changes[1] != nil {
				t.Errorf("changes: %v", changes)
			}
			// The node's copy has the charge that it made alone. A server that hung has run it too, and it counts once.
			if left := b.charge(0, hourly(20)).Charges[0].Remaining; left != 10 {
				t.Errorf("%d remain", left)
			}
		})
	}
}

func TestScriptFlushGoesUnnoticed(t *testing.T) {
	s := startServer(t, "redis-server")
	n, limit := s.newNode(), hourly(5)
	n.charge(1, limit)
	s.Do("SCRIPT", "FLUSH")
	if r := n.charge(1, limit); r.Charges[0].Remaining != 3 || n.Err() != nil {
		t.Errorf("%+v, %v", r, n.Err())
	}
}

func TestNoErrorShowsAPassword(t *testing.T) {
	for _, url := range []string{
		"hunter2", "localhost:6379", "http://:hunter2@host", "redis://:hunter2/x@host", "redis://user:1/hunter2@host", "redis://:1#hunter2@host",
		"redis://:1?hunter2@host", "redis://:hunter2@host/x", "redis://host?password=hunter2", "redis://:hunter2%@host", "redis://", "redis://:hunter2@host?db=x",
	} {
		if _, err := (Access{URL: url}).Address(); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
	address, err := Access{URL: "rediss://user:hunter2@host:1/2?master_set=main"}.Address()
	if got := fmt.Sprint(address); err != nil || got != "rediss://host:1/2?master_set=main" {
		t.Errorf("%s, %v", got, err)
	}
}

func FuzzAnswer(f *testing.F) {
	const start = "\x00\x00\x00\x00\x00\x00\x18\x43\x00\x00\x00\x00\x00\x00\x18\x43\x01"
	f.Add(start + "\x01\x01\x01\x01\x00\x01\x01")
	f.Add(start + "\x00\x01\x01\x00\x02" + strings.Repeat("\xff", 400))
	f.Fuzz(func(t *testing.T, answer string) {
		s := NewCounters(CountersConfig{Table: counter.NewTable(10, counter.Seed{1, 2, 3, 4})})
		r := requestOf(1, 1, append(evaluation(1), hourly(1), counter.NewQuota("daily", limit.Quota{Count: 1, Period: limit.Day}))...)
		refund := counter.Settlement{Charges: requestOf(1, 1, hourly(1)).Charges, Change: -1}
		err := s.decode(epoch, epoch, &run{operations: []*operation{{settlement: &refund}, {request: &r}}, answer: answer})
		if err == nil && len(answer) < len(start)+6 {
			t.Error("a short answer was taken")
		}
	})
}

// BenchmarkCharge is 64 concurrent checks of 100,000 addresses, each of which goes to Redis.
func BenchmarkCharge(b *testing.B) {
	s := startServer(b, "redis-server")
	n, limit := newNode(b, s.URL(), counter.NewTable(1e6, counter.NewSeed())), hourly(1e9)
	n.clock = testClock{}
	var caller atomic.Uint64
	known := make([]counter.Request, 100_000)
	for id := range known {
		known[id] = requestOf(uint64(id), 1, limit)
	}
	for some := range slices.Chunk(known, 100) {
		n.Charge(time.Now().UnixMicro(), some)
	}
	s.Do("CONFIG", "RESETSTAT")
	before := s.cpuSeconds()
	b.SetParallelism(32)
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for requests := []counter.Request{requestOf(1, 1, limit)}; pb.Next(); {
			id := caller.Add(1) % 100_000
			requests[0].Group, requests[0].Charges[0].Group, requests[0].Charges[0].Key.Lo = uint16(id), uint16(id), id
			n.Charge(time.Now().UnixMicro(), requests)
		}
	})
	must(b, n.Sync(context.Background()))
	b.ReportMetric((s.cpuSeconds()-before)*1e9/float64(b.N), "redis-ns/op")
	b.ReportMetric(float64(b.N)/float64(s.scriptRuns()), "checks/run")
}
