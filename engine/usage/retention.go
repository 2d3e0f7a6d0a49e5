package usage

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"
)

const (
	namedRetentionDays = 90
	// maxBreaches bounds each table of breaches. A flood would otherwise store 60 million in a week.
	maxBreaches = 1_000_000
	// deletionsAtOnce and partsAtOnce keep transactions short.
	deletionsAtOnce = 1000
	partsAtOnce     = 32
)

// Tidy drops the hourly counts and breaches that are past retention, and trims finished hours to their busiest
// million addresses and sessions. Samples go in Settle, once their figures are stored.
func (l *Ledger) Tidy(ctx context.Context, now time.Time) error {
	const day = daySeconds * time.Second
	named := now.Add(-namedRetentionDays * day)
	anonymous := now.Add(-time.Duration(l.policy.Load().Settings().AnonymousRetentionDays) * day)
	doubted, err := l.doubtsDate(now)
	if doubted { // personal data goes all the same
		named = time.Time{}
	}
	err = cmp.Or(
		err,
		l.expire(ctx, anonymousCountsTable, timeKey(HourOf(anonymous), 0)),
		l.expire(ctx, anonymousBreachTable, firstBreachKey(anonymous)),
		l.expire(ctx, namedCountsTable, timeKey(HourOf(named), 0)),
		l.expire(ctx, namedBreachTable, firstBreachKey(named)),
		l.trimBefore(ctx, HourOf(now.Add(-grace))),
	)
	if err != nil {
		return fmt.Errorf("apply retention: %w", err)
	}
	return nil
}

// expire deletes a table's records before a key, and the oldest of too many breaches.
func (l *Ledger) expire(ctx context.Context, table Table, end []byte) error {
	for more := true; more && ctx.Err() == nil; {
		err := l.update(func(b *book) error {
			length, err := b.total(string(table)) // kept for breaches only
			if err != nil {
				return err
			}
			var keys [][]byte
			err = b.tx.Scan(table, nil, false, func(key, _ []byte) bool {
				if bytes.Compare(key, end) >= 0 && length-int64(len(keys)) <= maxBreaches {
					return false
				}
				b.pacer.Pause()
				keys = append(keys, bytes.Clone(key))
				return len(keys) < deletionsAtOnce
			})
			more = len(keys) == deletionsAtOnce
			for _, key := range keys {
				b.pacer.Pause()
				err = cmp.Or(err, b.delete(table, key))
			}
			if err != nil || length == 0 || len(keys) == 0 {
				return err
			}
			return b.putTotal(string(table), length-int64(len(keys)))
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (l *Ledger) trimBefore(ctx context.Context, end Hour) error {
	var hours []Hour
	err := l.view(func(b *book) (err error) {
		hours, err = periodsIn(b, crowdedTable, 0, end)
		return err
	})
	for _, hour := range hours {
		err = cmp.Or(err, l.trim(ctx, hour))
	}
	return err
}

// trim keeps an hour's busiest million addresses and sessions, and sums the rest.
func (l *Ledger) trim(ctx context.Context, hour Hour) error {
	var sum countSum
	sizes := histogram{}
	err := l.view(func(b *book) error {
		for part := groupCount; part < partCount; part++ {
			if err := b.loadCounts(hour, part, &sum); err != nil {
				return err
			}
			sizes.add(sum.counts)
		}
		return nil
	})
	cut := sizes.cutoff(exactIdentities)
	for first := groupCount; first < partCount && cut.requests > 0 && err == nil; first += partsAtOnce {
		err = cmp.Or(l.update(func(b *book) error {
			for part := first; part < first+partsAtOnce; part++ {
				if err := b.loadCounts(hour, part, &sum); err != nil {
					return err
				}
				if len(sum.counts) == 0 {
					continue
				}
				if err := b.put(anonymousCountsTable, timeKey(hour, part), encodeCounts(cut.apply(sum.counts))); err != nil {
					return err
				}
			}
			return nil
		}), ctx.Err())
	}
	if err != nil {
		return err
	}
	return l.update(func(b *book) error { return b.delete(crowdedTable, timeKey(hour, 0)) })
}
