package engine

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

// addRules adds rules of every sort, none of which matches /api/items.
func addRules(f *fixture, n int) {
	draft := f.Policy().Edit()
	for i := range n {
		rule := policy.Rule{Path: fmt.Sprintf("/api/r%d", i), Cost: new(int64(2))}
		switch i % 4 {
		case 0:
			rule.Methods, rule.Host = []string{"GET"}, "api.example.com"
		case 1:
			rule.CIDRs = []string{"198.18.0.0/15", fmt.Sprintf("10.%d.%d.0/24", i/256, i%256)}
		case 2:
			rule.Path, rule.Identities = "", []string{fmt.Sprintf("ip:11.0.%d.%d", i/256, i%256), fmt.Sprint("publisher:x", i)}
		}
		if _, err := draft.PutRule(rule); err != nil {
			f.Fatal(err)
		}
	}
	next, _ := draft.Finish()
	f.SetPolicy(f.now, next)
}

func TestCheckAllocatesNothingForKnownCallers(t *testing.T) {
	f := newFixture(t, `{"anonymous_hourly":50}`)
	f.token(fmt.Sprintf(`{"publisher":"p","sha256":"%x"}`, identity.HashToken("good")))
	addRules(f, 100)
	requests := []Request{
		from("203.0.113.7"), from("2001:db8::1"), from("::1").forwarding("203.0.113.8:1").withCookie("c"), f.acme(""),
		from("10.4.5.6"), publisher("7"), Request{}.withToken("good"), from("198.18.0.1").to("GET", "/api/r1/x?q").at("api.example.com:443"),
	}
	decisions := make([]Decision, len(requests))
	if allocates(func() { f.Check(f.now, requests, decisions) }) {
		t.Error("Check allocates")
	}
}

// allocates takes the best of several runs, since the race detector empties pools at random.
func allocates(work func()) bool {
	for range 100 {
		if testing.AllocsPerRun(1, work) == 0 {
			return false
		}
	}
	return true
}

// onAPlan gives a request that meets a plan of three limits and two keyed rules, all out of its reach.
func onAPlan(f *fixture) Request {
	f.tier(`{"name":"pro","rps":1000000,"burst":1000000000,"limits":{"monthly":{"count":1000000000000,"period":"month"},"slots":{"concurrent":1000}}}`)
	f.rule(`{"id":"account","limit":{"count":1000000000,"seconds":3600,"per":["key:account"]}}`)
	f.rule(`{"id":"model","path":"/models/{model}","limit":{"count":1000000000,"seconds":3600,"per":["caller","param:model"]}}`)
	request := from("2001:db8::1").to("POST", "/models/large").withKey("account", "alice").onTier("pro").settling()
	request.Publisher, request.TicketBuffer = "p", new([]byte)
	return request
}

func TestAPlanItsSettlingAndFixedWindowsAllocateNothing(t *testing.T) {
	f := newFixture(t, `{}`)
	requests, decisions := []Request{onAPlan(f)}, make([]Decision, 1)
	windows := []FixedWindow{{Key: "k", Name: "n", Seconds: 60, Limit: 5, Hits: 1}}
	if allocates(func() {
		*requests[0].TicketBuffer = (*requests[0].TicketBuffer)[:0]
		f.Check(f.now, requests, decisions)
		if settled, err := f.Settle(f.now, decisions[0].Ticket, 7); !settled {
			t.Fatal("it was not settled: ", err)
		}
		f.CountFixed(f.now, windows)
	}) {
		t.Error("they allocate")
	}
}

func BenchmarkPlan(b *testing.B) {
	f := newFixture(b, `{}`)
	requests, decisions := slices.Repeat([]Request{onAPlan(f)}, 100), make([]Decision, 100)
	var checking, settling time.Duration
	for b.Loop() {
		*requests[0].TicketBuffer = (*requests[0].TicketBuffer)[:0]
		start := time.Now()
		for i := range requests {
			f.Check(f.now, requests[i:i+1], decisions[i:])
		}
		checked := time.Now()
		for i := range decisions {
			if settled, err := f.Settle(f.now, decisions[i].Ticket, 2); !settled {
				b.Fatal("it was not settled: ", err)
			}
		}
		checking, settling = checking+checked.Sub(start), settling+time.Since(checked)
	}
	b.ReportMetric(float64(checking)/float64(b.N*len(requests)), "ns/check")
	b.ReportMetric(float64(settling)/float64(b.N*len(requests)), "ns/settle")
}

func BenchmarkCheck(b *testing.B) {
	for _, c := range []struct{ callers, rules int }{{1000, 0}, {100_000, 0}, {100_000, 1000}, {100_000, 10_000}, {1_000_000, 0}} {
		b.Run(fmt.Sprintf("callers=%d/rules=%d", c.callers, c.rules), func(b *testing.B) {
			f := newFixture(b, `{"anonymous_hourly":1000000000}`)
			addRules(f, c.rules)
			requests, decisions := make([]Request, 100), make([]Decision, 100)
			for i := range requests {
				requests[i] = Request{}.to("GET", "/api/items/12345?page=2").at("api.example.com")
			}
			for b.Loop() {
				for i := range requests {
					n := rand.IntN(c.callers)
					requests[i].Peer = netip.AddrFrom4([4]byte{198, byte(18 + n>>16), byte(n >> 8), byte(n)})
				}
				f.Check(f.now, requests, decisions)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(requests)), "ns/decision")
		})
	}
}
