package billing

import (
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// Add stores a batch's samples, refunds and uptime. It implements commit.Writer.
func (l *Ledger) Add(raw *tables.Tx, batch *usage.Batch) error {
	tx, now := l.newTx(raw), l.db.Now()
	if err := tx.storePolicyChanges(); err != nil {
		return err
	}
	if err := tx.addUptime(batch.UpFrom, batch.UpEnd, usage.DayOf(now)); err != nil {
		return err
	}
	if len(batch.Traffic)+len(batch.Refunds) == 0 {
		return nil
	}
	dates, err := tx.newDateCheck(now)
	for i := 0; i < len(batch.Traffic) && err == nil; i++ {
		err = tx.addTraffic(now, dates, batch.Traffic[i], counted)
	}
	for i := 0; i < len(batch.Refunds) && err == nil; i++ {
		err = tx.addTraffic(now, dates, batch.Refunds[i], refunded)
	}
	tx.AfterCommit(func() { dates.log(l.db.Log) })
	return err
}

func (tx *ledgerTx) addTraffic(now time.Time, dates *dateCheck, traffic usage.Traffic, side side) error {
	active, group := tx.ledger.active.get(traffic.Customer, now), &tx.ledger.groups[usage.GroupOf(traffic.Customer)]
	tx.AfterCommit(func() { active.addSeconds(traffic.Seconds) })
	return eachDay(traffic.Samples, slotOfSample, func(day usage.Day, samples []usage.Sample) error {
		// Reading the state is skipped for today's traffic of a customer whose date was checked in an earlier batch.
		if day != dates.today || day != active.checkedDay {
			s, err := tx.state(traffic.Customer)
			if err != nil || !dates.accept(s, day, samples) {
				return err
			}
			active.checkedDay = day
			if traffic.Settled && day < s.Next && !slices.Contains(s.Settled, day) {
				s.Settled = append(s.Settled, day)
				if err := tx.saveState(s); err != nil {
					return err
				}
			}
		}
		group.noteChange(day)
		for _, sample := range samples {
			if err := tx.addToJournal(traffic.Customer, side, active.withPeak(sample, traffic.Seconds)); err != nil {
				return err
			}
		}
		return tx.addOrigins(traffic.Customer, day, traffic.Origins, side)
	})
}
