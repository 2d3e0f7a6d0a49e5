package engine

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
)

func TestTheHourRolls(t *testing.T) {
	f, caller := newFixture(t, `{"anonymous_hourly":5}`), from("203.0.113.7")
	f.shows(f.ask(caller.peeking()), "anonymous_hourly", 5, 5, 0)
	f.shows(f.admits(5, 5, caller), "anonymous_hourly", 5, 0, 3660)
	f.wait(2 * time.Minute)
	f.shows(f.admits(0, 5, caller), "anonymous_hourly", 5, 0, 3540)
	f.wait(3539 * time.Second)
	f.admits(0, 1, caller.peeking())
	f.wait(time.Second)
	f.admits(5, 6, caller)
}

func TestDenialsDoNotProlongABlock(t *testing.T) {
	f := newFixture(t, `{"publisher_rps":2,"publisher_burst":2}`)
	for range 100 {
		f.admits(2, 10, publisher("p"))
		f.wait(time.Second)
	}
}

func TestARequestIsChargedToAllItsLimitsOrToNone(t *testing.T) {
	f := newFixture(t, `{"publisher_hourly":5,"publisher_rps":9.4,"publisher_burst":3}`)
	f.shows(f.admits(3, 10, publisher("p")), "publisher_rps", 3, 0, 1)
	if got, _ := f.Counters(f.now, CounterQuery{Identity: identity.Publisher("p")}); got[0].LimitName != "publisher_hourly" || got[0].Remaining != 2 {
		t.Errorf("got %+v", got)
	}
	f.shows(f.ask(publisher("p").costing(3)), "publisher_hourly", 5, 2, 3660)
	f.wait(time.Minute)
	f.shows(f.ask(publisher("p")), "publisher_hourly", 5, 1, 3600)
}

func TestWaitingCannotHelpACostAboveTheLimit(t *testing.T) {
	f := newFixture(t, `{"anonymous_hourly":10,"publisher_rps":0}`)
	for _, r := range []Request{from("203.0.113.7").costing(100), publisher("p")} {
		if d := f.admits(0, 1, r); !d.Hopeless || d.Reset != 3600 || f.table.Len() != 0 {
			t.Errorf("got %+v", d)
		}
	}
}

func TestAnEditAppliesAtOnceAndRefillsNothing(t *testing.T) {
	f, caller := newFixture(t, `{"anonymous_hourly":10}`), from("203.0.113.7")
	f.admits(7, 7, caller)
	f.tier(`{"name":"unrelated","rps":1}`)
	f.shows(f.ask(caller.peeking()), "anonymous_hourly", 10, 3, 3660)
	f.settings(`{"anonymous_hourly":5}`)
	f.shows(f.admits(0, 1, caller), "anonymous_hourly", 5, 0, 3660)
	f.settings(`{"anonymous_hourly":null}`)
	f.shows(f.admits(50, 50, caller), "", 0, 0, 0)
	f.settings(`{"anonymous_hourly":8}`)
	f.admits(1, 2, caller)
}

func TestAChangeOfTierKeepsWhatWasUsed(t *testing.T) {
	f := newFixture(t, `{"anonymous_hourly":1}`)
	f.tier(`{"id":"small","name":"Small","rps":0.5}`)
	f.tier(`{"id":"large","name":"Large","rps":100,"burst":10}`)
	acme := f.acme(`,"tier":"small"`)
	f.shows(f.admits(50, 50, acme), "", 0, 0, 0)
	f.acme(`,"tier":"small","state":"ENFORCEMENT"`)
	f.shows(f.admits(3, 5, acme), "tier", 3, 0, 2)
	f.wait(time.Second)
	f.acme(`,"tier":"large","state":"ENFORCEMENT"`)
	f.admits(7, 10, acme)
}

func TestTheValveHoldsACustomerUntilAMinuteAfterItsLastOverrun(t *testing.T) {
	f := newFixture(t, `{"safety_valve_rps":10}`)
	acme := f.acme("")
	f.admits(50, 50, acme)
	if f.ask(acme.peeking()); f.ValveTripped(f.now, "acme") {
		t.Fatal("tripped with nothing overrun")
	}
	f.shows(f.admits(10, 20, acme), "safety_valve", 10, 0, 1)
	f.wait(59 * time.Second)
	f.admits(10, 20, acme)
	if f.wait(time.Second); f.ValveTripped(f.now, "acme") {
		t.Fatal("still tripped")
	}
	f.admits(20, 20, acme)
}

func TestAWaitEndsWhenTheValveCloses(t *testing.T) {
	f := newFixture(t, `{}`)
	f.tier(`{"id":"slow","name":"Slow","rps":0.001,"burst":1}`)
	acme := f.acme(`,"tier":"slow","safety_valve_rps":1`)
	f.shows(f.admits(6, 7, acme), "safety_valve", 1, 0, 60)
	if f.ask(acme.costing(5)).Hopeless || !f.ask(acme.costing(6)).Hopeless {
		t.Error("only a cost that always trips the valve is hopeless")
	}
	f.wait(time.Minute)
	f.admits(1, 1, acme.costing(5))
}

func TestWatchValvesReportsTripsAndClosings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, `{"safety_valve_rps":1}`)
		acme, began := f.acme(""), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		go func() {
			time.Sleep(1500 * time.Millisecond)
			f.Check(time.Now(), []Request{acme.costing(6)}, make([]Decision, 1))
		}()
		var got []string
		f.WatchValves(ctx, time.Now, func(id string, tripped bool) { got = append(got, fmt.Sprint(id, " ", tripped, time.Since(began))) })
		if want := []string{"acme true 1.5s", "acme false 1m2s"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestShadowModeDeniesNothingAndSaysWhatItWouldHave(t *testing.T) {
	f, caller := newFixture(t, `{"anonymous_hourly":2,"shadow":true}`), from("203.0.113.7")
	for _, want := range []string{"", "", "anonymous_hourly"} {
		if d := f.admits(1, 1, caller); d.LimitName != "" || d.ShadowLimit != want {
			t.Errorf("got %+v, want a shadow of %q", d, want)
		}
	}
	f.settings(`{"anonymous_hourly":3,"shadow":false}`)
	f.admits(1, 2, caller)
}

func TestTheClockIgnoresStepsOfTheWallClock(t *testing.T) {
	now := time.Now()
	const hour, down = 3600e6, 5e6
	wall := now.UnixMicro()
	for name, c := range map[string]struct {
		last ClockReading
		want int64
	}{
		"a first start":                {ClockReading{}, wall},
		"stepped forward when it ran":  {ClockReading{Wall: wall - down, Limit: wall - down - hour}, wall - hour},
		"stepped back when it ran":     {ClockReading{Wall: wall - down, Limit: wall - down + hour}, wall + hour},
		"stepped back when it was off": {ClockReading{Wall: wall + hour, Limit: wall + hour}, wall + hour},
	} {
		if got := ResumeClock(now, c.last).Micros(now.Add(time.Second)); got != c.want+1e6 {
			t.Errorf("%s: off by %d µs", name, got-c.want-1e6)
		}
	}
}
