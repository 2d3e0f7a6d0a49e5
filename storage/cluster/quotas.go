package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/storage/redis"
)

// A customer's or publisher's quota must outlive Redis. So every node reports what it has charged to such quotas,
// and the primary keeps the totals on disk. It raises the numbers in Redis to those totals.

const (
	quotaBatchFormat = 2
	// quotaBatchPrefix tells a batch of quota use from a batch of usage, in the spool that they share.
	quotaBatchPrefix = "\x00quota2"
	quotaFlushPeriod = 2 * time.Second
	quotasPerStep    = 5000
)

// quotaBatch is what one run of a node has charged to quotas since its previous batch.
type quotaBatch struct {
	Run    string
	Number uint64 // from 1
	Uses   []counter.QuotaUse
}

func isQuotaBatch(data []byte) bool { return bytes.HasPrefix(data, []byte(quotaBatchPrefix)) }

// ReportQuotaUse hands this node's use of quotas to commit until ctx ends, and once more then. After a failure it
// offers the same batch again, and meanwhile the use adds up in the counters.
func ReportQuotaUse(ctx context.Context, take func(most int) []counter.QuotaUse, commit func(batch []byte) error, report func(error)) error {
	batch := quotaBatch{Run: rand.Text(), Number: 1}
	flush := func(context.Context) error {
		for {
			if len(batch.Uses) == 0 {
				if batch.Uses = take(quotasPerStep); len(batch.Uses) == 0 {
					return nil
				}
			}
			encoded := bytes.NewBufferString(quotaBatchPrefix)
			if err := gob.NewEncoder(encoded).Encode(batch); err != nil {
				return err
			}
			if err := commit(encoded.Bytes()); err != nil {
				return err
			}
			full := len(batch.Uses) == quotasPerStep
			if batch.Number, batch.Uses = batch.Number+1, nil; !full {
				return nil
			}
		}
	}
	redis.Repeat(ctx, quotaFlushPeriod, nil, flush, report)
	// Twice, since the first call may only repeat a batch that had failed, and leave the use since then untaken.
	return errors.Join(flush(ctx), flush(ctx))
}

// QuotaDisk keeps the totals of quotas on the primary.
type QuotaDisk interface {
	// AddQuotaUse applies a batch, unless it has been applied, and gives the new totals of its quotas.
	AddQuotaUse(run string, number uint64, uses []counter.QuotaUse) ([]counter.QuotaTotal, error)
	// QuotaTotals gives some totals that come after the given one, in the order of their ends and keys.
	QuotaTotals(after counter.QuotaTotal, most int) ([]counter.QuotaTotal, error)
	// DropQuotaTotals removes the totals of periods that ended before a time.
	DropQuotaTotals(before time.Time) error
}

// SharedQuotas is the quotas in Redis.
type SharedQuotas interface {
	// Losses grows whenever Redis may have lost state.
	Losses() uint64
	RaiseQuotas(ctx context.Context, now time.Time, totals []counter.QuotaTotal) error
}

// QuotaKeeper keeps the totals of quotas on the primary, and puts them back into a Redis that has lost them.
type QuotaKeeper struct {
	disk   QuotaDisk
	shared SharedQuotas
	now    func() time.Time

	mu      sync.Mutex
	changed map[string]counter.QuotaTotal // that Redis has not been given yet

	restored uint64 // one more than the Losses that the last whole restoration made up for
	pruned   time.Time
}

// NewQuotaKeeper makes a keeper that restores every total when it first runs.
func NewQuotaKeeper(disk QuotaDisk, shared SharedQuotas, now func() time.Time) *QuotaKeeper {
	return &QuotaKeeper{disk: disk, shared: shared, now: now, changed: map[string]counter.QuotaTotal{}}
}

// Dispatch gives the function that takes both kinds of batch in a follower's spool. It commits a batch of quota use
// itself, and hands a batch of usage to commitUsage.
func (k *QuotaKeeper) Dispatch(commitUsage func([]byte) error) func([]byte) error {
	return func(data []byte) error {
		if isQuotaBatch(data) {
			return k.Commit(data)
		}
		return commitUsage(data)
	}
}

// Commit applies a batch that ReportQuotaUse made. It takes a repeated one as done.
func (k *QuotaKeeper) Commit(data []byte) error {
	var batch quotaBatch
	if err := gob.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte(quotaBatchPrefix)))).Decode(&batch); err != nil {
		return fmt.Errorf("read a batch of quota use: %w", err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	totals, err := k.disk.AddQuotaUse(batch.Run, batch.Number, batch.Uses)
	for _, total := range totals {
		k.changed[total.Key] = total
	}
	return err
}

// Run syncs until ctx ends, and reports how each turn went.
func (k *QuotaKeeper) Run(ctx context.Context, report func(error)) error {
	redis.Repeat(ctx, redis.SyncPeriod, nil, k.Sync, report)
	return nil
}

// Sync gives Redis the totals that have changed, or all of them after a loss. Calls must not overlap.
func (k *QuotaKeeper) Sync(ctx context.Context) error {
	losses := k.shared.Losses()
	k.mu.Lock()
	changed := slices.Collect(maps.Values(k.changed))
	clear(k.changed)
	k.mu.Unlock()
	if k.restored != losses+1 {
		if err := k.restore(ctx); err != nil {
			return err
		}
		k.restored = losses + 1
	} else if err := k.shared.RaiseQuotas(ctx, k.now(), changed); err != nil {
		k.restored = 0
		return err
	}
	// Totals are kept for a month past their period, so that a clock that leaps ahead for a while drops none in use.
	if now := k.now(); now.Sub(k.pruned) > time.Hour {
		k.pruned = now
		return k.disk.DropQuotaTotals(now.AddDate(0, -1, 0))
	}
	return nil
}

func (k *QuotaKeeper) restore(ctx context.Context) error {
	for after := (counter.QuotaTotal{End: k.now().UnixMicro()}); ; {
		totals, err := k.disk.QuotaTotals(after, quotasPerStep)
		if err != nil || len(totals) == 0 {
			return err
		}
		if err := k.shared.RaiseQuotas(ctx, k.now(), totals); err != nil {
			return err
		}
		after = totals[len(totals)-1]
	}
}
