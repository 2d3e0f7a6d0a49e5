package telemetry

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
)

func epoch() time.Time { return time.Date(2026, 2, 20, 15, 5, 0, 0, time.FixedZone("CET", 3600)) }

func address(i int) identity.ID { return identity.ID{Kind: identity.KindIPv4, Lo: 10<<24 + uint64(i)} }

func denial(id identity.ID) engine.Decision {
	if id.Anonymous() {
		return engine.Decision{Identity: id, Source: identity.IP, Cost: 1, LimitName: "anonymous_hourly", Label: engine.AnonymousHourly}
	}
	return engine.Decision{Identity: id, Source: identity.AccessToken, Cost: 1, LimitName: "publisher_rps", Label: engine.PublisherRPS}
}

func shadowDenial(id identity.ID) engine.Decision {
	d := denial(id)
	d.Allowed, d.ShadowLimit, d.ShadowLabel = true, "rule:trial", engine.RuleLimit
	return d
}

// watchedLog is a BreachLog with what it logged and stored.
type watchedLog struct {
	*BreachLog
	text   bytes.Buffer
	stored []engine.Breach
}

func newWatchedLog() *watchedLog {
	w := new(watchedLog)
	w.BreachLog = NewBreachLog(zerolog.New(&w.text), func(b engine.Breach) { w.stored = append(w.stored, b) })
	return w
}

func (w *watchedLog) deny(now time.Time, ds ...engine.Decision) { w.Record(now, ds) }

func TestBreachLines(t *testing.T) {
	w := newWatchedLog()
	peek, allowed := denial(address(2)), denial(address(3))
	peek.Peek, allowed.Allowed = true, true
	w.deny(epoch(), allowed, peek, engine.Decision{Unidentified: true},
		shadowDenial(address(1)), denial(address(1)), denial(identity.Publisher("a\"\n")))

	const want = `{"level":"warn","event":"limit_breach","identity":"ip:10.0.0.1","source":"IP","timestamp":"2026-02-20T14:05:00Z","limit_name":"rule:trial","count":1,"shadow":true,"message":"limit breached"}
{"level":"warn","event":"limit_breach","identity":"ip:10.0.0.1","source":"IP","timestamp":"2026-02-20T14:05:00Z","limit_name":"anonymous_hourly","count":1,"message":"limit breached"}
{"level":"warn","event":"limit_breach","identity":"publisher:a\"\n","source":"ACCESS_TOKEN","timestamp":"2026-02-20T14:05:00Z","limit_name":"publisher_rps","count":1,"message":"limit breached"}
`
	if w.text.String() != want || len(w.stored) != 3 {
		t.Errorf("stored %d, and logged\n%s", len(w.stored), &w.text)
	}
}

func TestBreachTimeline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := newWatchedLog(), time.Now()
		ctx, stop := context.WithCancel(t.Context())
		go w.Run(ctx, time.Now)
		for _, second := range []int{0, 1, 2, 59, 61, 200, 201, 202} {
			time.Sleep(time.Until(start.Add(time.Duration(second) * time.Second)))
			w.deny(time.Now(), denial(address(1)))
		}
		stop()
		synctest.Wait()

		var got []string
		for _, b := range w.stored {
			got = append(got, fmt.Sprint(b.Time.Sub(start), " ", b.Count))
		}
		if want := []string{"0s 1", "1m0s 3", "2m0s 1", "3m20s 1", "3m22s 2"}; !slices.Equal(got, want) {
			t.Errorf("got lines %q, want %q", got, want)
		}
	})
}

func TestBreachFloodIsBoundedAndHidesNoOne(t *testing.T) {
	w, now, next := newWatchedLog(), epoch(), 0
	heavy := address(1 << 20)
	const ticks = 1850 // just over three minutes
	for range ticks {
		w.deny(now, denial(heavy))
		for range 100 {
			w.deny(now, denial(address(next)))
			next++
		}
		now = now.Add(budgetTick)
		w.tick(now)
	}
	if lines, want := len(w.stored), 1000+(ticks-1)*10; lines != want {
		t.Errorf("got %d lines, want %d", lines, want)
	}
	if open := len(w.open.byKey); open > 7000 {
		t.Errorf("remembers %d identities", open)
	}
	for i := range 20_000 {
		w.deny(now, denial(identity.Publisher(fmt.Sprint(i))))
	}
	for i := range 2000 {
		w.deny(now, denial(identity.Customer(fmt.Sprint(i))))
	}
	publisherLines, customerLines := strings.Count(w.text.String(), "publisher:"), strings.Count(w.text.String(), "customer:")
	if open := len(w.open.byKey); publisherLines != budgetDepth || customerLines != 2000 || open > 10_000 {
		t.Errorf("got %d lines about 20,000 publishers and %d about 2,000 customers, and remembers %d", publisherLines, customerLines, open)
	}
	if lines := strings.Count(w.text.String(), `"`+heavy.String()+`"`); lines != 4 {
		t.Errorf("got %d lines about the identity that was always denied, want 4", lines)
	}
	w.tick(now.Add(breachInterval))
	if open := len(w.open.byKey); open > 1 {
		t.Errorf("remembers %d identities after a quiet minute", open)
	}
}

func TestEachLimitHasItsOwnCount(t *testing.T) {
	w, byRule := newWatchedLog(), denial(address(1))
	byRule.LimitName = "rule:signup"
	for range 40 {
		w.deny(epoch(), byRule)
	}
	w.deny(epoch(), denial(address(1)), denial(address(1)))
	w.tick(epoch().Add(breachInterval))
	counts := map[string]int64{}
	for _, b := range w.stored {
		counts[b.LimitName] += b.Count
	}
	if counts["rule:signup"] != 40 || counts["anonymous_hourly"] != 2 {
		t.Errorf("got the counts %v", counts)
	}
}

func TestBreachKeepsNoPartOfTheRequest(t *testing.T) {
	w, buffer := newWatchedLog(), []byte("alice")
	w.deny(epoch(), denial(identity.Publisher(unsafe.String(&buffer[0], len(buffer)))))
	copy(buffer, "bobby")
	if got := w.stored[0].Identity.Name; got != "alice" {
		t.Errorf("the stored name became %q", got)
	}
}

func TestEveryDenialIsCountedOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, now, denials := newWatchedLog(), epoch(), 0
		w.budgets[anonymousCallers] = rapid.IntRange(0, 20).Draw(t, "budget")
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, 99), 50, 400).Draw(t, "steps") {
			switch {
			case step < 3:
				now = now.Add(25 * time.Second)
				w.tick(now)
				continue
			case step < 10:
				w.deny(now, denial(identity.Publisher(fmt.Sprint(step))))
			case step < 20:
				w.deny(now, shadowDenial(address(step%30)))
			default:
				w.deny(now, denial(address(step%30)))
			}
			denials++
		}
		last := map[breachKey]time.Time{}
		for _, b := range w.stored {
			key := keyOf(&b)
			if b.Time.Sub(last[key]) < time.Minute {
				t.Fatalf("two lines about %v within a minute", b.Identity)
			}
			last[key] = b.Time
		}
		w.flush(now)
		counted := int(w.Counts().Unlogged)
		for _, b := range w.stored {
			counted += int(b.Count)
		}
		if counted != denials || int(w.Counts().Lines) != len(w.stored) {
			t.Fatalf("counted %d of %d denials, and %d of %d lines", counted, denials, w.Counts().Lines, len(w.stored))
		}
	})
}

func BenchmarkBreachFlood(b *testing.B) {
	for _, identities := range []int{1, 1000, 1_000_000} {
		b.Run(fmt.Sprint(identities, "-identities"), func(b *testing.B) {
			log, now := NewBreachLog(zerolog.New(io.Discard), func(engine.Breach) {}), epoch()
			batch := slices.Repeat([]engine.Decision{denial(address(0))}, 100)
			next := 0
			for b.Loop() {
				for i := range batch {
					batch[i].Identity.Lo = uint64(next)
					if next++; next == identities {
						next = 0
					}
				}
				log.Record(now, batch)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(batch)), "ns/decision")
		})
	}
}
