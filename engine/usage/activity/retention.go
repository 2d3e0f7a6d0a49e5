package activity

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

const (
	day            = 24 * time.Hour
	namedRetention = 90 * day
	// maxBreaches bounds each table of breaches. A flood would otherwise store 60 million in a week.
	maxBreaches = 1_000_000
	// trimDelay is how long after its end an hour is trimmed, so that its last counts have arrived.
	trimDelay = time.Minute
	// partsAtOnce keeps the transactions of a trim short.
	partsAtOnce = 16
)

// anonymousSince returns the time from which personal data is kept: addresses and sessions.
func (l *Log) anonymousSince(now time.Time) time.Time {
	return now.Add(-time.Duration(l.policy().Settings().AnonymousRetentionDays) * day)
}

// ApplyRetention deletes what is past retention, and trims finished hours to their busiest million addresses and
// sessions.
func (l *Log) ApplyRetention(ctx context.Context, now time.Time) error {
	named, anonymous := now.Add(-namedRetention), l.anonymousSince(now)
	doubted, err := l.db.DoubtsDate(usage.DayOf(now))
	if doubted { // personal data is deleted all the same
		named = time.Time{}
	}
	err = cmp.Or(
		err,
		l.db.Expire(ctx, anonymousCountsTable, tables.TimeKey(usage.HourOf(anonymous), 0), 0),
		l.db.Expire(ctx, sightingsTable, tables.TimeKey(usage.HourOf(anonymous), 0), 0),
		l.db.Expire(ctx, anonymousBreachTable, firstBreachKey(anonymous), maxBreaches),
		l.db.Expire(ctx, namedCountsTable, tables.TimeKey(usage.HourOf(named), 0), 0),
		l.db.Expire(ctx, publisherBreachTable, firstBreachKey(named), maxBreaches),
		l.db.Expire(ctx, customerBreachTable, firstBreachKey(named), maxBreaches),
		l.trimBefore(ctx, usage.HourOf(now.Add(-trimDelay))),
		l.sweepTokens(ctx, usage.DayOf(now)),
	)
	if err != nil {
		return fmt.Errorf("apply retention: %w", err)
	}
	return nil
}

func (l *Log) trimBefore(ctx context.Context, end usage.Hour) error {
	var hours []usage.Hour
	err := l.db.View(func(tx *tables.Tx) (err error) {
		hours, err = tables.PeriodsIn(tx, crowdedTable, 0, end)
		return err
	})
	for _, hour := range hours {
		err = cmp.Or(err, l.trim(ctx, hour))
	}
	return err
}

// trim keeps an hour's busiest million addresses and sessions, and sums the rest.
func (l *Log) trim(ctx context.Context, hour usage.Hour) error {
	var sum usage.CountSum
	sizes, pacer := histogram{}, l.db.Pacer(ctx)
	for part := usage.GroupCount; part < usage.PartCount; part++ {
		if err := l.db.View(func(tx *tables.Tx) error { return loadCounts(tx, hour, part, &sum) }); err != nil {
			return err
		}
		sizes.add(sum.Counts)
		pacer.Pause()
	}
	cut := sizes.cutoff(usage.StoredIdentities)
	for first := usage.GroupCount; first < usage.PartCount && cut.requests > 0; first += partsAtOnce {
		err := l.db.Update(func(tx *tables.Tx) (err error) {
			for part := first; part < first+partsAtOnce && err == nil; part++ {
				if err = loadCounts(tx, hour, part, &sum); err == nil && len(sum.Counts) > 0 {
					err = tx.Put(anonymousCountsTable, tables.TimeKey(hour, part), usage.EncodeCounts(cut.apply(sum.Counts)))
				}
			}
			return err
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		pacer.Pause()
	}
	return l.db.Update(func(tx *tables.Tx) error { return tx.Delete(crowdedTable, tables.TimeKey(hour, 0)) })
}
