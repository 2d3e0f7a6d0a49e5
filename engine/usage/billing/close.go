package billing

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// grace is how long after its end a period is closed, so that other nodes' last batches cause no revision.
const grace = time.Minute

// cutoffs say what should be closed, and what deleted, at some time.
type cutoffs struct {
	open usage.Day   // the days before it are closed
	keep usage.Month // the samples before it are deleted
}

func (l *Ledger) cutoffsAt(now time.Time) cutoffs {
	retention := l.policy.Load().Settings().SampleRetentionDays
	return cutoffs{open: usage.DayOf(now.Add(-grace)), keep: (usage.DayOf(now) - usage.Day(retention)).Month()}
}

// groupState is what a Ledger keeps in memory about one group.
type groupState struct {
	reached  atomic.Pointer[cutoffs] // up to which it is closed; nil if a closed day may have changed since
	finished atomic.Pointer[map[string]LatestP95]
	running  atomic.Pointer[runningFigures]
	edits    atomic.Uint64 // rises when the running figures may be out of date
}

// noteChange has the group closed again if a day that has changed was closed already.
func (g *groupState) noteChange(day usage.Day) {
	if reached := g.reached.Load(); reached != nil && day < reached.open {
		g.reached.Store(nil)
	}
}

// ClosePeriods closes the days and months that have ended, revises those whose samples have changed, and deletes the
// samples that are past retention. It does nothing, quickly, when nothing is due. It also does nothing until this node
// has stored its own samples of the days that have ended.
func (l *Ledger) ClosePeriods(ctx context.Context, now time.Time) (err error) {
	due, pacer := l.cutoffsAt(now), l.db.Pacer(ctx)
	if usage.DayOf(l.db.Recorder.FlushedAt()) < due.open {
		return nil
	}
	for group := 0; group < usage.GroupCount && ctx.Err() == nil; group++ {
		if reached := l.groups[group].reached.Load(); reached == nil || *reached != due {
			// One group's damaged record must not hold up the others.
			err = cmp.Or(err, l.update(func(tx *ledgerTx) error { return tx.closeGroup(now, group, due) }))
			pacer.Pause()
		}
	}
	if err != nil {
		return fmt.Errorf("work out p95: %w", err)
	}
	return ctx.Err()
}

func (tx *ledgerTx) closeGroup(now time.Time, group int, due cutoffs) error {
	dates, err := tx.newDateCheck(now)
	if err != nil {
		return err
	}
	if err := tx.archiveJournal(group, due.open); err != nil {
		return err
	}
	states, err := tx.states(group)
	if err != nil {
		return err
	}
	expired, err := tables.PeriodsIn(tx.Tx, archiveTable, 0, dates.keep)
	if err != nil {
		return err
	}
	c := &closing{ledgerTx: tx, now: now, open: due.open}
	for _, s := range states {
		if err := c.closeDue(s, nil); err != nil {
			return err
		}
		if err := tx.seal(s, expired); err != nil {
			return err
		}
		if err := tx.saveState(s); err != nil {
			return err
		}
	}
	tx.AfterCommit(func() { tx.ledger.groups[group].reached.Store(&due) })
	return tx.publishFinished(group)
}

// expiredDayTotal is the day before which the breakdown, and what ingests added, may have been deleted.
const expiredDayTotal = "ingested since"

// ApplyRetention deletes the breakdown, and what is kept for undoing ingests, of the months that are past retention.
// The samples themselves go in ClosePeriods, once their figures are stored.
func (l *Ledger) ApplyRetention(ctx context.Context, now time.Time) error {
	l.active.forgetIdle(now)
	var end usage.Day
	err := l.update(func(tx *ledgerTx) error {
		dates, err := tx.newDateCheck(now)
		if err != nil {
			return err
		}
		end = dates.keep.FirstDay()
		expired, err := tables.PeriodsIn(tx.Tx, ingestedTable, 0, end)
		if err != nil || len(expired) == 0 {
			return err
		}
		before, err := tx.Total(expiredDayTotal)
		return cmp.Or(err, tx.PutTotal(expiredDayTotal, max(before, int64(expired[len(expired)-1]+1))))
	})
	if err == nil {
		err = cmp.Or(l.db.Expire(ctx, originsTable, tables.TimeKey(end, 0), 0), l.db.Expire(ctx, ingestedTable, tables.TimeKey(end, 0), 0))
	}
	if err != nil {
		return fmt.Errorf("apply retention: %w", err)
	}
	return nil
}
