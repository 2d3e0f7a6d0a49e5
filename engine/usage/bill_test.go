package usage_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/event"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/activity"
	"github.com/limiterd/limiterd/engine/usage/billing"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// steady returns rows that fill a customer's slots at one rate, from a time on.
func steady(customer, from string, slots int, rps int64) []billing.Row {
	rows := make([]billing.Row, slots)
	for i := range rows {
		rows[i] = billing.Row{Customer: customer, Sample: usage.Sample{Slot: usage.SlotOf(at(from)) + usage.Slot(i), Requests: 300 * rps}}
	}
	return rows
}

// sendSteady sends acme's traffic at one rate for so many slots, and then runs the jobs.
func (n *node) sendSteady(slots int, rps int64) {
	for range slots {
		n.send(served(acme(), 300*rps))
		n.now = n.now.Add(slot)
	}
	n.pass(0)
}

func (n *node) putTier(id, name string, rps float64, price string) {
	n.edit(func(d *policy.Draft) error {
		_, err := d.PutTier(policy.Tier{ID: id, Name: name, RPS: &rps, Price: price})
		return err
	})
}

func (n *node) reportOf(customer, when string) billing.PeriodSummary {
	return must(n.Report(n.now, usage.MonthOf(at(when)), []string{customer}))[0]
}

// events describes each event of a customer as its type and period, with a * if it is marked as imported.
func (n *node) events(customer string) string {
	var found []string
	n.ok(n.db.ScanEvents(0, func(_ uint64, e event.Event) bool {
		var data billing.Figure
		n.ok(json.Unmarshal(e.Data, &data))
		if e.Customer == customer {
			found = append(found, fmt.Sprint(e.Type, " ", data.Period, map[bool]string{true: "*"}[e.Imported]))
		}
		return true
	}))
	return strings.Join(found, ", ")
}

func TestAFinishedMonthKeepsItsTiersAsTheyWere(t *testing.T) {
	const january = "2024-01-30 00:00:00"
	n := newNode(t, "2024-01-30 00:02:00", "acme", "idle")
	n.putTier("silver", "Silver", 10, "49.00")
	n.sendSteady(2*288-1, 40)
	// The month ends while limiterd is stopped, and the tiers are edited before it is closed.
	n.crash(time.Hour)
	n.putTier("silver", "Plain", 50, "99")
	n.pass(0)
	want := billing.Pricing{TierName: "Silver", TierRPS: 10, Price: "49.00", Currency: "USD", AboveTier: true, CoveringTier: "gold", CoveringTierName: "Gold"}
	equal(t, "January", n.reportOf("acme", january).Pricing, want)
	equal(t, "a first month is partial", n.reportOf("acme", january).Partial, true)

	n.edit(func(d *policy.Draft) error { return d.DeleteTier("gold") })
	n.restart(day)
	equal(t, "January after more edits", n.reportOf("acme", january).Pricing, want)
	equal(t, "an idle customer's price", n.reportOf("idle", january).Price, "49.00")
	equal(t, "the running month's price", n.months("acme")[1].Price, "99")

	must(n.Import(n.now, steady("acme", january, 2*288, 5), billing.ImportOptions{Replace: true}))
	want.AboveTier, want.CoveringTier, want.CoveringTierName = false, "silver", "Silver"
	equal(t, "January after a correction", n.reportOf("acme", january).Pricing, want)
}

func TestAnImportedMonthKeepsTheTiersOfItsImport(t *testing.T) {
	const december = "2023-12-01 00:00:00"
	n := newNode(t, "2024-01-02 09:00:00", "acme")
	n.putTier("silver", "Silver", 10, "49.00")
	must(n.Import(n.now, steady("acme", december, 31*288, 7), billing.ImportOptions{}))
	before := n.reportOf("acme", december)
	equal(t, "price and partial", fmt.Sprint(before.Price, " ", before.Partial), "49.00 false")
	n.putTier("silver", "Renamed", 1, "1")
	n.pass(day)
	equal(t, "December", n.reportOf("acme", december), before)
}

func TestEveryRevisionStaysReadable(t *testing.T) {
	n := newNode(t, "2024-01-31 00:02:00", "acme")
	n.sendSteady(288, 10)
	closed := n.now
	n.Record(at("2024-01-31 12:00:00"), []engine.Decision{served(acme(), 1)})
	n.pass(time.Minute)
	n.RecordSettle(n.now, engine.Settlement{CheckedAt: at("2024-01-31 12:00:00"), Identity: acme(), FirstCost: 1, Cost: 5})
	n.pass(time.Minute)

	options := billing.ImportOptions{Replace: true, DryRun: true, Reason: "a retry storm of ours"}
	preview := must(n.Import(n.now, steady("acme", "2024-01-31 00:00:00", 288, 2), options))
	equal(t, "changes", len(preview.Changes), 2)
	month := preview.Changes[1]
	equal(t, "the month's change", fmt.Sprint(month.Period, " ", month.Before.P95RPS, month.After.P95RPS, month.After.Revision), "2024-01 10 2 4")
	options.DryRun, options.Confirm = false, func(billing.Imported) error { return errDisk }
	_, err := n.Import(n.now, steady("acme", "2024-01-31 00:00:00", 288, 2), options)
	equal(t, "an import that is not confirmed fails", errors.Is(err, errDisk), true)
	equal(t, "the revision after both", n.months("acme")[0].Revision, 3)
	options.Confirm = nil
	equal(t, "the digest", must(n.Import(n.now, steady("acme", "2024-01-31 00:00:00", 288, 2), options)).Digest, preview.Digest)
	n.restart(0)

	var got []string
	for _, r := range must(n.Revisions("acme", usage.MonthOf(closed)-1)) {
		got = append(got, fmt.Sprintf("%d %s %v %d %s", r.Revision, r.Cause, r.Time.Sub(closed), r.Requests, r.Reason))
	}
	equal(t, "revisions", strings.Join(got, "|"),
		"1 period_end 0s 864000 |2 late_usage 1m0s 864001 |3 settle 2m0s 864005 |4 import 2m0s 172800 a retry storm of ours")
	equal(t, "those of the day and of the month", len(must(n.Revisions("acme", nil))), 8)
}

func TestEventsHappenOnceWithTheirCause(t *testing.T) {
	n := newNode(t, "2024-01-29 00:02:00", "acme", "idle")
	n.sendSteady(288, 10)
	equal(t, "at the tier", n.events("acme"), "")
	n.sendSteady(100, 11)
	equal(t, "before the day's end", n.events("acme"), "")
	n.sendSteady(188, 11)
	n.restart(0)
	equal(t, "above the tier", n.events("acme"), "customer.above_tier 2024-01")

	n.now = n.now.Add(day)
	n.ok(n.Flush(n.now))
	for _, fault := range []*atomic.Bool{&n.disk.full, &n.disk.doubtful} {
		fault.Store(true)
		equal(t, "closing fails", errors.Is(n.ClosePeriods(t.Context(), n.now), errDisk), true)
		fault.Store(false)
	}
	n.pass(0)
	n.restart(day)
	must(n.Import(n.now, steady("acme", "2024-01-31 10:00:00", 1, 1), billing.ImportOptions{}))
	must(n.Import(n.now, steady("idle", "2023-12-31 10:00:00", 1, 1), billing.ImportOptions{}))
	equal(t, "acme's", n.events("acme"), "customer.above_tier 2024-01, month.closed 2024-01, p95.revised 2024-01-31*, p95.revised 2024-01*")
	equal(t, "the idle customer's", n.events("idle"), "month.closed 2024-01, month.closed 2023-12*, p95.revised 2024-01*")
}

func TestANewCustomerIsComparedWithItsTier(t *testing.T) {
	n := newNode(t, "2024-01-10 09:00:00", "acme")
	p := n.policies.Current()
	customer, _ := p.Customer("acme")
	equal(t, "with no traffic", must(n.TierFit(p, customer)), nil)
	n.sendSteady(12, 100)
	n.ok(n.RefreshRunning(t.Context(), n.now))
	fit := must(n.TierFit(p, customer))
	equal(t, "after an hour", fmt.Sprint(fit.Period, " ", fit.P95OfferedRPS, *fit.TierRPS, fit.AboveTier, " ", fit.CoveringTier), "2024-01 100 10 true gold")
}

func TestADeletedCustomersLastMonthEndsOnThatDay(t *testing.T) {
	n := newNode(t, "2024-02-01 00:02:00", "acme")
	n.sendSteady(288+24, 80)
	n.edit(func(d *policy.Draft) error { return d.DeleteCustomer("acme") })
	n.Record(n.now.Add(20*day), []engine.Decision{served(acme(), 1)})
	for _, final := range []bool{false, false, false, false, true} {
		n.pass(6 * day)
		month := n.months("acme")[0]
		equal(t, "p95, slots, partial and final", fmt.Sprint(month.P95RPS(), month.Slots, month.Partial, month.Final), fmt.Sprint(80, 2*288, true, final))
	}
	equal(t, "days", len(n.days("acme")), 2)
}

func TestAReadNeverWrites(t *testing.T) {
	n := newNode(t, "2024-01-31 23:00:00", "acme")
	n.pass(0)
	n.send(served(acme(), 5), served(ipv4(1), 1))
	n.AddBreach(engine.Breach{Time: n.now, Identity: acme(), Count: 1})
	n.now = n.now.Add(2 * time.Hour)
	writes := n.disk.writes.Load()

	equal(t, "the month", fmt.Sprint(n.months("acme")[0].Requests, n.reportOf("acme", "2024-01-01 00:00:00").Final), "5 false")
	equal(t, "days, breaches, counts and networks", [4]int{
		len(n.days("acme")), len(must(n.Breaches(activity.BreachFilter{}, all))), int(n.hourly(acme())), len(must(n.Networks(t.Context(), 0, all, nil, 9))),
	}, [4]int{2, 1, 5, 1})
	equal(t, "write transactions", n.disk.writes.Load(), writes)
}

func TestAMonthOfFormat1KeepsTheTiersOfTheUpgrade(t *testing.T) {
	const december = "2023-12-31 00:00:00"
	n := newNode(t, "2024-01-02 09:00:00", "acme")
	must(n.Import(n.now, steady("acme", december, 288, 1), billing.ImportOptions{}))
	// Format 1 has no history of tiers, and its figures end after the state.
	n.ok(n.db.Usage().Update(func(tx usage.Tx) error {
		const figure = "\x01\xac\x02\xac\x02\x80\xa3\x05\x00\xa0\x02\x00\x06silver\x0aEVALUATION"
		key := tables.TimeKey(usage.MonthOf(at(december)), usage.GroupOf("acme"))
		return errors.Join(
			tx.Put("usage_p95_monthly", key, append([]byte{4, 'a', 'c', 'm', 'e', byte(len(figure))}, figure...)),
			tx.Delete("usage_tiers", tables.TimeKey(usage.Day(0), 0)), tx.Delete("usage_tiers", tables.TimeKey(usage.DayOf(n.now), 0)),
		)
	}))
	n.restart(0)
	n.putTier("silver", "Renamed", 0.5, "5")
	n.pass(0)
	want := billing.Pricing{TierName: "Silver", TierRPS: 10, CoveringTier: "silver", CoveringTierName: "Silver"}
	month := n.reportOf("acme", december)
	equal(t, "its figure", [3]int64{month.P95Requests, month.Requests, month.Slots}, [3]int64{300, 86400, 288})
	equal(t, "its tiers", month.Pricing, want)
	must(n.Import(n.now, steady("acme", december, 1, 2), billing.ImportOptions{Replace: true}))
	equal(t, "those of its next revision", must(n.Revisions("acme", month.Period))[1].Pricing, want)
}
