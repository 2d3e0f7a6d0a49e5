package enforcement_test

import (
	"errors"
	"testing"
	"time"

	"github.com/limiterd/limiterd/admin/enforcement"
	"github.com/limiterd/limiterd/admin/imports/policyfile"
	"github.com/limiterd/limiterd/engine/event"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/billing"
)

// busyUntil is the history of a customer that sent 50 requests a second up to some day, and has had no events.
type busyUntil usage.Day

func busyDay() billing.PeriodSummary {
	return billing.PeriodSummary{P95Offered: 50 * usage.SlotSeconds}
}

func (busyUntil) Finished(string) (billing.LatestP95, error) {
	return billing.LatestP95{Day: new(busyDay())}, nil
}

func (b busyUntil) Daily(_ time.Time, _ string, from, end usage.Day, _ int) (days []billing.PeriodSummary, _ error) {
	for day := from; day < min(end, usage.Day(b)); day++ {
		days = append(days, busyDay())
	}
	return days, nil
}

func (busyUntil) FindEvents(event.Query, func(uint64, event.Event) bool) error { return nil }

func TestAnEditAtTheLastMomentCallsAScheduleOff(t *testing.T) {
	for edit, want := range map[string]policy.State{
		`{customers: [{id: acme, tier: small}]}`: policy.Enforcement,
		`{customers: [{id: acme, tier: large}]}`: policy.Evaluation,
		`{tiers: [{id: small, rps: 60}]}`:        policy.Evaluation,
		`{settings: {auto_enforce: null}}`:       policy.Evaluation,
	} {
		now := time.Date(2026, 3, 10, 0, 5, 0, 0, time.UTC)
		policies := policy.NewStore(policy.Default(), nil, func() time.Time { return now })
		apply := func(text string) error {
			file, err := policyfile.Read([]byte(text))
			if err == nil {
				_, err = policies.Update("test", func(d *policy.Draft) error { return file.Apply(d, false) })
			}
			return err
		}
		history := busyUntil(usage.DayOf(now))
		scheduler := enforcement.New(policies, history, history)
		setupErr := apply(`{settings: {auto_enforce: {days_above: 3, grace_days: 14}},
			tiers: [{id: small, rps: 10}, {id: large, rps: 100}], customers: [{id: acme, tier: small}]}`)
		if err := errors.Join(setupErr, scheduler.Reschedule(now)); err != nil {
			t.Fatal(err)
		}

		now = now.AddDate(0, 0, 14)
		err := errors.Join(apply(edit), scheduler.EnforceDue(now), scheduler.Reschedule(now))
		if c, _ := policies.Current().Customer("acme"); err != nil || c.State != want || c.EnforceAt != nil {
			t.Errorf("%s: got %+v, %v; want %s and no schedule", edit, c, err, want)
		}
	}
}
