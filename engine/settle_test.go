package engine

import (
	"errors"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
)

func TestDebtPassesTheBurstAndOutlivesAnEdit(t *testing.T) {
	f := newFixture(t, `{}`)
	f.tier(`{"name":"llm","rps":10,"burst":100}`)
	request := publisher("p").onTier("llm")
	f.settles(true, f.ask(request.settling()), 1000)
	f.shows(f.admits(0, 1, request), "tier", 100, 0, 91)
	f.tier(`{"id":"llm","name":"llm","rps":10,"burst":50}`)
	f.wait(90 * time.Second)
	f.admits(0, 1, request)
	f.wait(100 * time.Millisecond)
	f.admits(1, 2, request)
}

func TestDebtStopsGrowingBeforeItOverflows(t *testing.T) {
	f := newFixture(t, `{}`)
	var open []Decision
	for range 9 {
		open = append(open, f.ask(publisher("p").settling()))
	}
	for _, d := range open {
		f.settles(true, d, MaxCost)
		f.admits(0, 1, publisher("p"))
	}
}

func TestConcurrencyAppliesOnlyWhereARequestCanBeSettled(t *testing.T) {
	f := newFixture(t, `{}`)
	f.rule(`{"id":"r","limit":{"concurrent":1}}`)
	request := from("192.0.2.1")
	request.CanSettle = true
	if d := f.ask(request.peeking()); !d.Allowed || d.Ticket != "" {
		t.Errorf("a peek: %+v", d)
	}
	held := f.ask(request)
	f.shows(f.admits(0, 1, request), "rule:r", 1, 0, 1)
	if d := f.admits(2, 2, from("192.0.2.1")); d.Ticket != "" || !held.HoldsSlots {
		t.Errorf("got %+v, then from forward-auth %+v", held, d)
	}
	f.rule(`{"id":"r","cost":1}`)
	f.settles(true, held, KeepCost)
	f.rule(`{"id":"r","limit":{"concurrent":1}}`)
	f.admits(1, 2, request)
}

func TestWithNoRoomTheOldestTicketLapses(t *testing.T) {
	f := newFixture(t, `{}`).withCapacity(40)
	f.rule(`{"id":"r","path":"/export","limit":{"concurrent":1}}`)
	export := from("192.0.2.1").to("GET", "/export").settling()
	oldest, others := f.ask(export), []Decision{}
	for range 9 {
		f.admits(0, 1, export)
		others = append(others, f.ask(from("192.0.2.2").settling()))
	}
	f.admits(1, 1, from("192.0.2.2").settling())
	f.settles(false, oldest, 0)
	f.settles(true, others[0], 0)
	f.admits(1, 2, export)
	if f.admits(1000, 1000, from("192.0.2.3").settling()); f.table.Tickets() != 10 {
		t.Errorf("%d tickets are kept", f.table.Tickets())
	}
	f.wait(25 * time.Hour)
	for part := range counter.Parts {
		f.table.Sweep(f.now.UnixMicro(), part)
	}
	if f.table.Len() != 0 {
		t.Errorf("%d entries are left after a day", f.table.Len())
	}
}

func TestOnlyAnUnchangedTicketOfThisInstallationSettles(t *testing.T) {
	f := newFixture(t, `{}`)
	request := from("192.0.2.1")
	issued, foreign := f.ask(request.settling()), newFixture(t, `{}`).ask(request.settling())
	request.SettleOnce = true
	bad := []string{"", "x", foreign.Ticket, f.ask(request).Ticket, issued.Ticket + "A"}
	for i := range issued.Ticket {
		changed := []byte(issued.Ticket)
		changed[i] ^= 1
		bad = append(bad, string(changed), issued.Ticket[:i])
	}
	for _, ticket := range bad {
		if settled, err := f.Settle(f.now, ticket, 0); settled || !errors.Is(err, ErrBadTicket) {
			t.Fatalf("%q: %t, %v", ticket, settled, err)
		}
	}
	f.settles(true, issued, 0)
	f.settles(false, issued, 0)
}

type settlementLog []Settlement

func (*settlementLog) Record(time.Time, []Decision) {}
func (l *settlementLog) RecordSettle(_ time.Time, s Settlement) {
	s.Identity = s.Identity.Clone()
	*l = append(*l, s)
}

func TestATicketOfThisProcessIsNotRemembered(t *testing.T) {
	f, log := newFixture(t, `{"anonymous_hourly":10}`), &settlementLog{}
	f.recorders = []Recorder{log}
	request, checked := from("192.0.2.1").withCookie("c").costing(2), f.now
	request.SettleOnce = true
	d := f.ask(request)
	f.wait(time.Minute)
	if err := f.SettleOnce(f.now, d.Ticket, 9); err != nil || f.table.Tickets() != 0 || d.HoldsSlots {
		t.Fatalf("%v, with %d tickets", err, f.table.Tickets())
	}
	f.admits(1, 2, request.costing(1))
	want := Settlement{CheckedAt: checked, Identity: d.Identity, Site: d.Site, Source: identity.Session, FirstCost: 2, Cost: 9}
	if len(*log) != 1 || (*log)[0] != want {
		t.Errorf("the recorder was told %+v", *log)
	}
}

func TestTheCostOfATicketOfThisProcessOutlivesTheTicket(t *testing.T) {
	f := newFixture(t, `{"anonymous_hourly":20}`).withCapacity(40)
	f.rule(`{"id":"r","path":"/export","limit":{"concurrent":1}}`)
	request := from("192.0.2.1").to("GET", "/export").settling()
	request.SettleOnce = true
	d := f.ask(request)
	f.admits(15, 15, from("192.0.2.2").settling())
	f.settles(false, d, KeepCost) // it has been crowded out
	if err := f.SettleOnce(f.now, d.Ticket, 17); err != nil {
		t.Fatal(err)
	}
	f.admits(3, 4, from("192.0.2.1"))
}

func FuzzReceipt(f *testing.F) {
	e := newFixture(f, `{}`)
	e.rule(`{"id":"r","limit":{"count":5,"period":"day","per":["key:k"]}}`)
	request := publisher("p").withKey("k", "v")
	request.SettleOnce = true
	f.Add(e.ask(request).Ticket)
	f.Add(e.ask(from("2001:db8::1").settling()).Ticket)
	f.Fuzz(func(t *testing.T, ticket string) {
		if err := e.SettleOnce(e.now, ticket, KeepCost); err != nil && !errors.Is(err, ErrBadTicket) {
			t.Error(err)
		}
	})
}
