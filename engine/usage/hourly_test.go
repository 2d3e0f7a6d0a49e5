package usage_test

import (
	"maps"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/enginetest/seeded"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/record"
)

func randomDecision(random *rand.Rand) engine.Decision {
	n := random.IntN(400)
	address := "2001:db8:" + strconv.Itoa(n%7) + ":" + strconv.Itoa(n) + "::" + strconv.Itoa(n)
	ids := []identity.ID{
		ipv4(n * 10737418), {Kind: identity.KindSession, Lo: uint64(n) * 0x9e3779b97f4a7c15}, ipv6(address, 56), ipv6(address, 64), ipv6(address, 128),
		identity.Publisher("p\xff " + strconv.Itoa(n)), identity.Customer("c" + strconv.Itoa(n%5)), identity.Publisher("c" + strconv.Itoa(n%5)),
	}
	d := served(ids[random.IntN(len(ids))], []int64{1, 1, 7, 3e9}[random.IntN(4)])
	d.Allowed, d.Exempt, d.Peek = random.IntN(3) > 0, random.IntN(9) == 0, random.IntN(9) == 0
	switch d.Identity.Kind {
	case identity.KindSession:
		d.Site = ids[0]
	case identity.KindIPv6:
		d.Site = ipv6(address, 48)
	default:
	}
	return d
}

func TestCountsMatchAModel(t *testing.T) {
	n, random := newNode(t, "2024-01-10 12:00:00"), seeded.Rand(7, 7)
	first := usage.HourOf(n.now)
	model := [2]map[identity.ID]usage.Count{{}, {}}
	for step := range 20_000 {
		d, hour := randomDecision(random), random.IntN(2)
		n.Record(n.now.Add(time.Duration(hour)*time.Hour), []engine.Decision{d})
		for id, source := range map[identity.ID]identity.Source{d.Identity: d.Source, d.Site: identity.IP} {
			if c := model[hour][id]; id.Kind != identity.None && !d.Peek {
				c.Identity, c.Source, c.Requests = id, source, c.Requests+d.Cost
				if !d.Allowed {
					c.Denied += d.Cost
				}
				model[hour][id] = c
			}
		}
		if step%6000 == 5999 {
			n.restart(0)
		}
	}
	for hour, counts := range model {
		want := slices.SortedFunc(maps.Values(counts), func(a, b usage.Count) int { return usage.CompareBusiest(&a, &b) })
		var after *usage.Count
		for page := range slices.Chunk(want, 300) {
			if got := must(n.Busiest(first+usage.Hour(hour), after, 300)); !slices.Equal(got, page) {
				t.Fatalf("after %+v:\n got %+v\nwant %+v", after, got, page)
			}
			after = &page[len(page)-1]
		}
		for _, c := range want {
			equal(t, "one identity", must(n.History(c.Identity, first+usage.Hour(hour), all, 1))[0].Count, c)
		}
	}
}

func TestAFloodIsBoundedAndAddsUp(t *testing.T) {
	r, now := record.NewRecorder(10_000), at("2024-01-10 12:00:00")
	busy := []engine.Decision{served(ipv4(-1), 1), denied(ipv6("2001:db8::1", 128), 1)}
	r.Record(now, slices.Repeat(busy, 5))
	for round := range 100 {
		flood(r, now, 1+round*5000, 1+(round+1)*5000)
		for i := range 2000 {
			r.Record(now, []engine.Decision{served(identity.ID{Kind: identity.KindIPv6, Bits: 128, Hi: 1 << 61, Lo: uint64(round*2000 + i)}, 1)})
		}
		r.Record(now, busy)
	}
	var kept, total int64
	for _, part := range r.Drain().Counts {
		for _, c := range must(part.Counts()) {
			if total += c.Requests; !c.Other() {
				kept++
			}
			if c.Identity == busy[0].Identity || c.Identity == busy[1].Identity {
				equal(t, "a busy identity", c.Requests, 105)
				total += 1e9
			}
		}
	}
	equal(t, "all requests, and both busy identities", total, 700_000+210+2e9)
	equal(t, "evictions", int64(r.EvictedCounts()), 700_002-kept)
	if kept > 100_000 {
		t.Errorf("%d identities were kept", kept)
	}
}

func TestAFinishedHourKeepsItsBusiestMillion(t *testing.T) {
	t.Parallel()
	n := newNode(t, "2024-01-10 12:00:00")
	hour := usage.HourOf(n.now)
	flood(n.Recorder, n.now, 0, 1_050_000)
	n.pass(0)
	flood(n.Recorder, n.now, 0, 300)
	n.send(served(identity.Publisher("p"), 1))
	n.pass(time.Hour + time.Minute)

	top := must(n.Busiest(hour, nil, 302))
	equal(t, "other", top[0], usage.Count{Source: identity.IP, Requests: 50_000})
	equal(t, "the last of the busy and the first of the rest", [2]int64{top[300].Requests, top[301].Requests}, [2]int64{2, 1})
	equal(t, "other, looked up", n.hourly(identity.ID{}), 50_000)
	equal(t, "a publisher", n.hourly(identity.Publisher("p")), 1)
}

func TestRecordingAKnownIdentityAllocatesNothing(t *testing.T) {
	r, now, random := record.NewRecorder(1000), at("2024-01-10 12:00:00"), rand.New(rand.NewPCG(1, 1))
	var decisions []engine.Decision
	for range 100 {
		d := randomDecision(random)
		d.Cost, d.Addr, d.Origin = 1, netip.MustParseAddr("192.0.2.1"), token(strconv.Itoa(random.IntN(3)))
		decisions = append(decisions, d)
	}
	equal(t, "allocations", testing.AllocsPerRun(100, func() { r.Record(now, decisions) }), 0)
}

func TestAnAddressTakesSixteenBytes(t *testing.T) {
	r := record.NewRecorder(5_000_000)
	before := heap()
	flood(r, at("2024-01-10 12:00:00"), 0, 1e6)
	if each := float64(heap()-before) / 1e6; each > 16 {
		t.Errorf("%.1f bytes an address", each)
	}
	r.Drain()
	r.Drain()
	if after := heap(); after > before+1e6 {
		t.Errorf("%d bytes are still held when idle", after-before)
	}
	runtime.KeepAlive(r)
}
