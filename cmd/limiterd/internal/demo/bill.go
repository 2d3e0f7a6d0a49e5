package demo

import (
	"math"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/daemon"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/billing"
)

// backdatePlans tells the ledger that the companies have had their tiers since their traffic was first measured.
func backdatePlans(d daemon.DemoParts, now time.Time) error {
	start := (usage.DayOf(now) - measuredDays).Time()
	draft := d.Policies.Current().EditAt(start)
	if err := putPlans(draft); err != nil {
		return err
	}
	p, _ := draft.Finish()
	d.Ledger.SetPolicy(start, p)
	return d.Ledger.StorePolicyChanges()
}

// correctDispute halves one day of last month, which revises its figures.
func correctDispute(ledger *billing.Ledger, now time.Time) error {
	day := usage.MonthOf(now).FirstDay() - 2
	samples, err := ledger.Samples(disputing, day.FirstSlot(), (day + 1).FirstSlot(), math.MaxInt)
	if err != nil {
		return err
	}
	rows := make([]billing.Row, len(samples))
	for i, s := range samples {
		rows[i] = billing.Row{Line: i + 1, Customer: disputing, Sample: usage.Sample{Slot: s.Slot, Requests: s.Requests / 2, PeakRPS: s.PeakRPS / 2}}
	}
	_, err = ledger.Import(now, rows, billing.ImportOptions{Replace: true, Reason: "Our outage made their builds retry, so half of that day is not billed."})
	return err
}
