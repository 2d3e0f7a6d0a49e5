package engine

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
)

func TestAQuotaStartsAfreshWithItsPeriod(t *testing.T) {
	// The fixture starts on Friday 20 February at 10:59.
	for period, left := range map[string]time.Duration{"day": 0, "week": 2 * 24 * time.Hour, "month": 8 * 24 * time.Hour} {
		left += 13*time.Hour + time.Minute
		f := newFixture(t, `{}`)
		f.tier(`{"name":"free","limits":{"calls":{"count":3,"period":"` + period + `"}}}`)
		request := publisher("p").onTier("free")
		f.shows(f.admits(3, 4, request), "tier:calls", 3, 0, int64(left.Seconds()))
		f.wait(left - time.Microsecond)
		f.admits(0, 1, request)
		f.wait(time.Microsecond)
		f.admits(3, 4, request)
	}
}

func TestAWrongClockNeitherRefillsAQuotaNorLocksItsCallerOut(t *testing.T) {
	f := newFixture(t, `{}`)
	f.tier(`{"name":"free","limits":{"calls":{"count":3,"period":"month"}}}`)
	request, right := publisher("p").onTier("free"), f.now
	f.admits(2, 2, request)
	f.now = right.AddDate(10, 0, 0)
	f.admits(3, 3, request)
	f.now = right
	f.admits(1, 2, request)
}

func TestAPlanReplacesThePublisherDefaultsAndAChangeOfPlanKeepsWhatWasUsed(t *testing.T) {
	f := newFixture(t, `{"publisher_hourly":1}`)
	f.tier(`{"name":"free","limits":{"monthly":{"count":4,"period":"month"}}}`)
	f.tier(`{"name":"pro","limits":{"monthly":{"count":1000000000000000,"period":"month"}}}`)
	f.admits(4, 5, publisher("p").onTier("free"))
	if tier := f.TierOf(f.now, identity.Publisher("p")); tier != "free" {
		t.Errorf("its use fits the tier %q", tier)
	}
	if d := f.ask(publisher("p").onTier("pro").costing(MaxCost)); d.Remaining != 1e15-4-MaxCost {
		t.Errorf("after the upgrade: %+v", d)
	}
	if tier := f.TierOf(f.now, identity.Publisher("p")); tier != "pro" {
		t.Errorf("after the upgrade its use fits the tier %q", tier)
	}
	f.admits(1, 2, publisher("p").onTier("gone"))
}

func TestALimitThatCountsRequestsIgnoresTheCost(t *testing.T) {
	f := newFixture(t, `{}`)
	f.tier(`{"name":"llm","rps":1,"burst":2,"unit":"requests","limits":{"tokens":{"count":5000,"seconds":60}}}`)
	f.shows(f.admits(2, 3, publisher("p").onTier("llm").costing(1000)), "tier", 2, 0, 1)
}

func TestAQuotaIsCountedInEvaluationAndAnnouncedOnce(t *testing.T) {
	f := newFixture(t, `{}`)
	var alerts []string
	f.alerts.report = func(a QuotaAlert) {
		alerts = append(alerts, fmt.Sprintf("%s %s %d %t %t %s", a.Customer, a.LimitName, a.Used, a.Exhausted, a.Enforced, a.PeriodEnd.Format(time.DateOnly)))
	}
	f.tier(`{"name":"pro","limits":{"daily":{"count":10,"period":"day"},"slots":{"concurrent":1}}}`)
	acme := f.acme(`,"tier":"pro"`).settling()
	f.shows(f.admits(12, 12, acme), "", 0, 0, 0)
	if got := f.CustomerQuotas(f.now)["acme"]; len(got) != 1 || got[0].Used != 12 || got[0].Enforced {
		t.Errorf("its quotas are %+v", got)
	}
	f.acme(`,"tier":"pro","state":"ENFORCEMENT"`)
	f.admits(0, 1, acme)
	f.wait(24 * time.Hour)
	f.settles(true, f.ask(acme), 25)
	f.admits(10, 10, publisher("p").onTier("pro"))

	want := []string{
		"acme tier:daily 8 false false 2026-02-21", "acme tier:daily 10 true false 2026-02-21",
		"acme tier:daily 25 false true 2026-02-22", "acme tier:daily 25 true true 2026-02-22",
	}
	if !slices.Equal(alerts, want) {
		t.Errorf("got the alerts %q", alerts)
	}
}

func TestATierWithNoRateHoldsATrippedCustomerToTheThreshold(t *testing.T) {
	f := newFixture(t, `{"safety_valve_rps":2}`)
	f.tier(`{"name":"pro","limits":{"daily":{"count":1000,"period":"day"}}}`)
	f.shows(f.admits(12, 20, f.acme(`,"tier":"pro"`)), "safety_valve", 2, 0, 1)
}

func TestResettingOneLimitRefillsNoOther(t *testing.T) {
	f := newFixture(t, `{}`)
	f.tier(`{"name":"free","rps":1,"burst":2,"limits":{"monthly":{"count":3,"period":"month"}}}`)
	request, q := publisher("p").onTier("free"), CounterQuery{Identity: identity.Publisher("p"), LimitName: "tier"}
	f.admits(2, 3, request)
	f.resets(q)
	f.admits(1, 2, request)
	q.LimitName = ""
	f.resets(q)
	f.admits(2, 3, request)
	if q.LimitName = "tier:daily"; f.Reset(f.now, q) == nil {
		t.Error("a limit that does not exist was reset")
	}
}

func TestAFloodEvictsNoQuotaAndQuotasCrowdNobodyOut(t *testing.T) {
	f := newFixture(t, `{"anonymous_hourly":2}`).withCapacity(40)
	f.tier(`{"name":"free","limits":{"monthly":{"count":5,"period":"month"}}}`)
	for i := range 200 {
		f.admits(1, 1, publisher(fmt.Sprint(i)).onTier("free"))
	}
	for i := range 200 {
		f.admits(1, 1, from(fmt.Sprint("192.0.2.", i)))
	}
	for i := range 200 {
		f.admits(4, 5, publisher(fmt.Sprint(i)).onTier("free"))
	}
}

func TestASweepDoesNotRefillABucketThatWasSlowed(t *testing.T) {
	f := newFixture(t, `{}`)
	f.admits(100, 100, publisher("p"))
	f.settings(`{"publisher_rps":0.1}`)
	f.wait(8 * time.Second)
	for part := range counter.Parts {
		f.table.Sweep(f.now.UnixMicro(), part)
	}
	f.admits(0, 1, publisher("p"))
}
