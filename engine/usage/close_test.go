package usage_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/enginetest/seeded"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/activity"
	"github.com/limiterd/limiterd/engine/usage/billing"
)

func terms(tier string, state policy.State) billing.TierAndState {
	return billing.TierAndState{Tier: tier, State: string(state)}
}

// simulate runs 100 days of seeded traffic, and gives what each slot was offered and served.
func simulate(n *node, restarts bool) (offered, got []int64) {
	random := seeded.Rand(1, 100)
	for step := range 100 * 288 {
		var ok, refused int64
		if step == 0 || random.IntN(4) > 0 {
			ok, refused = 1+random.Int64N(5000), random.Int64N(2)*random.Int64N(9000)
		}
		offered, got = append(offered, ok+refused), append(got, ok)
		n.send(served(acme(), ok))
		if step == 40*288+287 {
			n.setTier("acme", "gold", policy.Enforcement)
		}
		// Each stop is at 23:59:30 and each start at 00:00:30, or both are within the day's first slot.
		switch today := n.now.Day(); {
		case restarts && step%288 == 287 && (today >= 28 || today%9 == 0):
			n.now = n.now.Add(4 * time.Minute)
			n.send(denied(acme(), refused))
			n.restart(time.Minute)
			continue
		case restarts && step%288 == 0 && today%7 == 1:
			n.ok(n.Flush(n.now))
			n.crash(0)
		}
		n.send(denied(acme(), refused))
		if step%144 == 0 {
			n.pass(slot)
		} else {
			n.now = n.now.Add(slot)
		}
	}
	n.pass(slot)
	return offered, got
}

func TestAHundredDaysWithAndWithoutRestarts(t *testing.T) {
	t.Parallel()
	for _, restarts := range []bool{false, true} {
		n := newNode(t, "2023-12-20 00:00:30", "acme")
		start := n.now.Truncate(day)
		offered, got := simulate(n, restarts)
		want := func(period usage.Period, end time.Time) billing.PeriodSummary {
			from, to := max(period.Time().Sub(start), 0)/slot, end.Sub(start)/slot
			f := billing.PeriodSummary{
				Period: period, P95Requests: nearestRank(got[from:to]), P95Offered: nearestRank(offered[from:to]),
				Slots: int64(to - from), Partial: period.Time().Before(start), TierAndState: terms("silver", policy.Evaluation), Final: true, Revision: 1,
			}
			if to > 40*288 {
				f.TierAndState = terms("gold", policy.Enforcement)
			}
			for i := from; i < to; i++ {
				f.Requests += offered[i]
				f.Denied += offered[i] - got[i]
			}
			return f
		}
		days, months := n.days("acme"), n.months("acme")
		equal(t, "days", len(days), 101)
		equal(t, "months", len(months), 4)
		for i, f := range days[:100] {
			equal(t, "day", unpriced(f), want(usage.DayOf(start)+usage.Day(i), start.AddDate(0, 0, i+1)))
		}
		for i, f := range months[:3] {
			month := usage.MonthOf(start) + usage.Month(i)
			equal(t, "month", unpriced(f), want(month, (month+1).Time()))
		}
		equal(t, "the running month's slots", months[3].Slots, 28*288+1)
		equal(t, "the running month is final", months[3].Final, false)
		finished := must(n.Finished("acme"))
		equal(t, "the last finished month", *finished.Month, months[2])
		equal(t, "the last finished day", *finished.Day, days[99])
		n.ok(n.RefreshRunning(t.Context(), n.now))
		equal(t, "the running month in memory", *n.Running("acme").Month, months[3])
		equal(t, "the log", n.log.String(), "")
	}
}

func TestMissedPeriodsAreCaughtUpWithTheirOwnTerms(t *testing.T) {
	n := newNode(t, "2024-01-31 12:02:00", "acme")
	n.send(served(acme(), 5))
	n.pass(time.Hour)
	n.setTier("acme", "gold", policy.Evaluation) // the crash comes before the ledger has stored this
	n.crash(60 * time.Hour)
	n.setTier("acme", "silver", policy.Enforcement)
	n.pass(0)

	var down []int64
	for _, f := range n.days("acme") {
		down = append(down, f.SlotsDown)
		if f.Final {
			equal(t, "terms of "+f.Period.String(), f.TierAndState, terms("gold", policy.Evaluation))
		}
	}
	// It was installed at 12:00, last ran in the slot of 13:00, and came back in that of 01:00.
	if want := []int64{131, 288, 288, 12}; !slices.Equal(down, want) {
		t.Errorf("slots down: %v, want %v", down, want)
	}
	months := n.months("acme")
	equal(t, "January", unpriced(months[0]), billing.PeriodSummary{
		Period: months[0].Period, Requests: 5, Slots: 288, SlotsDown: 131, Partial: true, TierAndState: terms("gold", policy.Evaluation), Final: true, Revision: 1,
	})
	equal(t, "the running month's terms", months[1].TierAndState, terms("silver", policy.Enforcement))
}

func TestTheRunningDayLeavesOutTheRunningSlot(t *testing.T) {
	n := newNode(t, "2024-03-10 00:04:59", "acme", "idle")
	n.send(served(acme(), 600))
	equal(t, "before the slot ends", n.days("acme")[0].Slots, 0)
	n.now = n.now.Add(time.Second)
	n.send(served(acme(), 9000))
	f := n.days("acme")[0]
	equal(t, "after it", unpriced(f), billing.PeriodSummary{Period: f.Period, P95Requests: 600, P95Offered: 600, Requests: 600, Slots: 1, TierAndState: f.TierAndState})
	equal(t, "the samples", n.requests("acme"), 9600)
	equal(t, "a customer with no samples", len(n.days("idle"))+len(n.months("idle")), 0)
}

func TestAClockThatStepsLosesNothing(t *testing.T) {
	n := newNode(t, "2024-01-31 23:30:00", "acme")
	n.send(served(acme(), 1))
	n.pass(time.Hour)
	n.send(served(acme(), 10))
	equal(t, "closed early", n.months("acme")[0].Final, true)
	n.pass(-time.Hour)
	n.send(served(acme(), 100))
	n.pass(10 * time.Minute)
	equal(t, "running again", n.months("acme")[0].Final, false)
	n.pass(time.Hour)

	months := n.months("acme")
	equal(t, "January's requests, revision and slots down", [3]int64{months[0].Requests, months[0].Revision, months[0].SlotsDown}, [3]int64{101, 2, 0})
	equal(t, "February's requests", months[1].Requests, 10)
	equal(t, "hourly counts", n.hourly(acme()), 111)
}

func TestEarlierHistoryLengthensTheFirstMonth(t *testing.T) {
	n := newNode(t, "2024-03-05 12:00:00", "acme")
	load := func(when string) {
		must(n.Import(n.now, []billing.Row{{Customer: "acme", Sample: usage.Sample{Slot: usage.SlotOf(at(when)), Requests: 1}}}, billing.ImportOptions{}))
	}
	load("2024-02-20 10:00:00")
	equal(t, "February's slots", n.months("acme")[0].Slots, 10*288)
	load("2024-01-31 10:00:00")
	months := n.months("acme")
	equal(t, "slots", [2]int64{months[0].Slots, months[1].Slots}, [2]int64{288, 29 * 288})
	equal(t, "revisions", [2]int64{months[0].Revision, months[1].Revision}, [2]int64{1, 2})
	days := n.days("acme")
	equal(t, "days", len(days), 35)
	equal(t, "a day that is not final", slices.IndexFunc(days, func(f billing.PeriodSummary) bool { return f.Revision != 1 }), 34)
}

func TestADeletedCustomerKeepsItsHistory(t *testing.T) {
	n := newNode(t, "2024-01-10 12:00:00", "acme")
	n.send(served(acme(), 7))
	n.pass(2 * day)
	n.edit(func(d *policy.Draft) error { return d.DeleteCustomer("acme") })
	n.crash(60 * day)
	n.pass(0)

	equal(t, "days", len(n.days("acme")), 3)
	months := n.months("acme")
	equal(t, "months", len(months), 1)
	equal(t, "its last month", [3]int64{months[0].Requests, months[0].Slots, months[0].Revision}, [3]int64{7, 3 * 288, 1})
	equal(t, "its terms", months[0].TierAndState, terms("silver", policy.Evaluation))
	equal(t, "a later report", must(n.Report(n.now, usage.MonthOf(n.now)-1, []string{"acme"}))[0].Slots, 0)
}

func TestRetention(t *testing.T) {
	n := newNode(t, "2024-01-01 00:00:00", "acme")
	publisher, address := identity.Publisher("p"), ipv4(1)
	n.send(served(acme(), 1), served(publisher, 1), served(address, 1))
	n.AddBreach(engine.Breach{Time: n.now, Identity: address})
	n.AddBreach(engine.Breach{Time: n.now, Identity: publisher})
	kept := func() [4]int64 {
		return [4]int64{n.requests("acme"), n.hourly(publisher), n.hourly(address), int64(len(must(n.Breaches(activity.BreachFilter{}, all))))}
	}
	for _, step := range []struct {
		now  string
		want [4]int64
	}{
		{"2024-01-08 00:00:00", [4]int64{1, 1, 1, 2}},
		{"2024-01-08 01:00:00", [4]int64{1, 1, 0, 1}},
		{"2024-03-31 00:00:00", [4]int64{1, 1, 0, 1}},
		{"2024-03-31 01:00:00", [4]int64{1, 0, 0, 0}},
		{"2024-04-30 23:59:59", [4]int64{1, 0, 0, 0}}, // January's last slot is not yet 90 days old
		{"2024-05-01 00:00:00", [4]int64{0, 0, 0, 0}},
	} {
		for n.now.Before(at(step.now)) {
			n.pass(min(at(step.now).Sub(n.now), 5*day))
		}
		equal(t, "samples, named and anonymous counts, and breaches at "+step.now, kept(), step.want)
	}

	january := n.months("acme")[0]
	equal(t, "January's requests", january.Requests, 1)
	n.ok(n.Commit(&usage.Batch{Node: "late", Number: 1, Traffic: []usage.Traffic{
		{Customer: "acme", Samples: []usage.Sample{{Slot: usage.SlotOf(at("2024-01-20 00:00:00")), Requests: 50}}},
	}}))
	n.pass(0)
	equal(t, "a sealed month after late data", n.months("acme")[0], january)
	equal(t, "the log says so", strings.Contains(n.log.String(), `"event":"usage_too_late"`), true)
}
