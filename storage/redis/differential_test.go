package redis

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/limit"
	"github.com/limiterd/limiterd/storage/redis/redistest"
)

// expiry expires keys by a test's clock, in place of the servers', so that a key which would go too soon does.
type expiry struct {
	servers   []*redistest.Server
	deadlines map[string]deadline
	lastLook  time.Time
}

type deadline struct {
	server *redistest.Server
	at     int64
}

// note takes the lifetimes off the keys that have been written since the last call.
func (e *expiry) note(t *rapid.T, now int64, onlyLengthens bool) {
	const script = `#!lua flags=allow-cross-slot-keys
local found = {}
for _, key in ipairs(redis.call('KEYS', 'limiterd:{????}:*')) do
  local life = redis.call('PTTL', key)
  if life > 0 and not key:find('epoch') then
    redis.call('PERSIST', key)
    found[#found + 1] = key .. ' ' .. redis.call('TYPE', key).ok .. ' ' .. string.format('%.0f', life)
  end
end
return found`
	for _, s := range e.servers {
		found, err := s.Do("EVAL", script, "0").AsStrSlice()
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range found {
			fields := strings.Fields(line)
			life, _ := strconv.ParseInt(fields[2], 10, 64)
			if !strings.HasSuffix(fields[0], ticketsName) {
				life -= slack
			}
			// The server has counted down for at most as long as this step has taken.
			at := now + life*1000 + time.Since(e.lastLook).Microseconds() + 1000
			if onlyLengthens || fields[1] == "zset" {
				at = max(at, e.deadlines[fields[0]].at)
			}
			e.deadlines[fields[0]] = deadline{s, at}
		}
	}
	e.lastLook = time.Now()
}

func (e *expiry) expire(now int64) {
	for key, d := range e.deadlines {
		if d.at <= now {
			d.server.Do("DEL", key)
			delete(e.deadlines, key)
		}
	}
}

// overEachLayout runs a test on a Redis, a Valkey and a Cluster.
func overEachLayout(t *testing.T, test func(t *testing.T, servers []*redistest.Server)) {
	for _, program := range []string{"redis-server", "valkey-server"} {
		t.Run(program, func(t *testing.T) { test(t, []*redistest.Server{redistest.Start(t, program)}) })
	}
	t.Run("cluster", func(t *testing.T) { test(t, redistest.StartCluster(t, 3)) })
}

func drawPlan(t *rapid.T, since int64) []*counter.Limit {
	size := func() int64 { return rapid.Int64Range(1, 12).Draw(t, "size") }
	rps := rapid.SampledFrom([]float64{0.001, 0.1, 2, 50}).Draw(t, "rps")
	limits := []*counter.Limit{
		counter.NewWindow("window", limit.Window{Count: size(), Seconds: 60}),
		counter.NewBucket("bucket", limit.Bucket{Rate: limit.RateOf(rps), Burst: size(), Since: since}),
		counter.NewQuota("quota", limit.Quota{Count: 3 * size(), Period: limit.Day}),
		counter.NewConcurrency("slots", limit.Concurrency{Max: size()/4 + 1}),
		counter.NewQuota("fixed", limit.Quota{Count: size(), Period: 60}),
	}
	for _, l := range limits[:3] {
		l.PerRequest, l.Shadow = rapid.IntRange(0, 5).Draw(t, "unit") == 3, rapid.IntRange(0, 7).Draw(t, "shadow") == 3
	}
	limits[4].CountOnly = true
	return limits
}

// drawCheck counts each limit by one of two callers, which are in different slots.
func drawCheck(t *rapid.T, now int64, limits []*counter.Limit, serial uint64) counter.Request {
	r := counter.Request{Cost: rapid.SampledFrom([]int64{1, 1, 1, 2, 5}).Draw(t, "cost"), Wall: now, Group: 1, Peek: rapid.IntRange(0, 9).Draw(t, "peek") == 5}
	chosen, keyed := rapid.IntRange(0, 1<<len(limits)-1).Draw(t, "limits"), rapid.IntRange(0, 1<<len(limits)-1).Draw(t, "keyed")
	for i, l := range limits {
		if owner := 1 + keyed>>i&1; chosen>>i&1 == 1 {
			r.Charges = append(r.Charges, counter.Charge{Key: counter.Key{Lo: uint64(owner)}, Group: uint16(owner), Limit: l})
		}
	}
	if hasSlots(r.Charges) || rapid.Bool().Draw(t, "ticket") {
		r.Ticket = counter.Ticket{ID: counter.TicketID{Issuer: 1, Serial: serial}, Lifetime: 30 * second}
	}
	return r
}

// TestANodeOnRedisEqualsATable gives both the same checks, settlements, repeats, renewals, lapses, edits and resets.
// The node uses all its shortcuts, and keys expire when they would.
func TestANodeOnRedisEqualsATable(t *testing.T) {
	fixSeed(t)
	overEachLayout(t, func(t *testing.T, servers []*redistest.Server) {
		if version := servers[0].Text("INFO", "server"); strings.Contains(version, "redis_version:6.") {
			t.Skip("needs Redis 7 or later, for the flags of a script")
		}
		n := newNode(t, servers[0].URL(), counter.NewTable(1000, counter.NewSeed()))
		ctx := t.Context()
		rapid.Check(t, func(t *rapid.T) {
			n.empty(servers...)
			table, keys := counter.NewTable(1000, counter.NewSeed()), expiry{servers, map[string]deadline{}, time.Now()}
			now := epoch + rapid.Int64Range(0, 86400*second).Draw(t, "start")
			limits := drawPlan(t, now)
			var open []counter.Request
			for serial := range uint64(25) {
				now += rapid.Int64Range(0, rapid.SampledFrom([]int64{0, second / 2, 5 * second, 100 * second, 40000 * second}).Draw(t, "span")).Draw(t, "wait")
				keys.expire(now)
				r, event := drawCheck(t, now, limits, serial+1), rapid.IntRange(0, 19).Draw(t, "event")
				switch {
				case event == 10:
					limits = drawPlan(t, now)
					table.KeepBuckets(now, limits[1].Bucket.Rate)
					if n.KeepBuckets(now, limits[1].Bucket.Rate); n.extendBuckets(ctx) != nil {
						t.Fatal("the keys were not extended")
					}
				case event == 11:
					r.Charges = slices.DeleteFunc(r.Charges, func(c counter.Charge) bool { return c.Limit.Kind == counter.Concurrency })
					if n.time.Store(now); table.Reset(&r) != nil || n.Reset(&r) != nil {
						t.Fatal("a reset failed")
					}
				case event > 11 && len(open) > 0:
					sameSettlement(t, now, table, n, rapid.SampledFrom(open).Draw(t, "settled"), limits)
				default:
					if r = sameCheck(t, now, table, n, r); r.Allowed && hasTicket(&r) {
						open = append(open, r)
					}
				}
				keys.note(t, now, event == 10)
				if err := n.Err(); err != nil {
					t.Fatal(err)
				}
			}
		})
	})
}

func sameCheck(t *rapid.T, now int64, table, node counter.Counters, r counter.Request) counter.Request {
	want, got := []counter.Request{r}, []counter.Request{r}
	got[0].Charges = slices.Clone(r.Charges)
	table.Charge(now, want)
	node.Charge(now, got)
	// A denied request shows nothing of the limits that could not have denied it.
	same := slices.EqualFunc(got[0].Charges, want[0].Charges, func(a, b counter.Charge) bool {
		return a.Outcome == b.Outcome || !want[0].Allowed && (a.Limit.Shadow || a.Limit.CountOnly)
	})
	if !same || got[0].Allowed != want[0].Allowed || got[0].Ticket != want[0].Ticket {
		t.Fatalf("\n node %+v\ntable %+v", got[0], want[0])
	}
	return got[0]
}

func sameSettlement(t *rapid.T, now int64, table, node counter.Counters, r counter.Request, limits []*counter.Limit) {
	want := counter.Settlement{Ticket: r.Ticket, Group: r.Group, Wall: r.Wall, WallNow: now, Renew: rapid.IntRange(0, 4).Draw(t, "renew") == 3}
	if !want.Renew {
		want.Change = rapid.Int64Range(0, 20).Draw(t, "final cost") - r.Cost
	}
	for _, c := range r.Charges {
		if c.Spends() {
			c.Limit = limits[slices.IndexFunc(limits, func(l *counter.Limit) bool { return l.State == c.Limit.State })]
			want.Charges = append(want.Charges, c)
		}
	}
	got := want
	got.Charges = slices.Clone(want.Charges)
	if table.Settle(now, &want) != nil || node.Settle(now, &got) != nil || got.Done != want.Done {
		t.Fatalf("\n node %+v\ntable %+v", got, want)
	}
}
