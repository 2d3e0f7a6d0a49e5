package billing

import (
	"cmp"
	"context"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
)

// LatestP95 is a customer's summaries of one day and one month. Either may be nil. They are shared: do not change them.
// They are kept in memory, for the lists that show all customers, and not for deleted customers.
type LatestP95 struct{ Day, Month *PeriodSummary }

// Finished returns a customer's last finished day and month.
func (l *Ledger) Finished(customer string) (LatestP95, error) {
	group := usage.GroupOf(customer)
	cache := &l.groups[group].finished
	if cache.Load() == nil {
		err := l.view(func(tx *ledgerTx) error {
			finished, err := tx.lastFinished(group)
			if err == nil {
				cache.CompareAndSwap(nil, &finished)
			}
			return err
		})
		if err != nil {
			return LatestP95{}, err
		}
	}
	return (*cache.Load())[customer], nil
}

// publishFinished brings what Finished and Running return up to date with this transaction, once it is committed.
func (tx *ledgerTx) publishFinished(group int) error {
	finished, err := tx.lastFinished(group)
	tx.AfterCommit(func() {
		tx.ledger.groups[group].finished.Store(&finished)
		tx.ledger.groups[group].edits.Add(1)
	})
	return err
}

func (tx *ledgerTx) lastFinished(group int) (map[string]LatestP95, error) {
	states, err := tx.states(group)
	if err != nil {
		return nil, err
	}
	finished := map[string]LatestP95{}
	for _, s := range states {
		if !s.sampledBefore(s.Next) || s.Deleted != 0 {
			continue
		}
		day, dayErr := tx.latestRevision(s, s.Next-1)
		month, monthErr := tx.latestRevision(s, s.Next.Month()-1)
		if err := cmp.Or(dayErr, monthErr); err != nil {
			return nil, err
		}
		var latest LatestP95
		if day != nil {
			latest.Day = &day.PeriodSummary
		}
		if month != nil && s.sampledBefore(s.Next.Month().FirstDay()) {
			latest.Month = &month.PeriodSummary
		}
		finished[s.customer] = latest
	}
	return finished, nil
}

// runningFigures is one group's running days and months at some time.
type runningFigures struct {
	byCustomer map[string]LatestP95
	edits      uint64 // groupState.edits when they were ranked
	slot       usage.Slot
	notBefore  time.Time // of the next ranking, unless there are edits
}

// refreshShare keeps the ranking of running figures to a hundredth of a core.
const refreshShare = 100

// Running returns a customer's running day and month, as RefreshRunning last ranked them.
func (l *Ledger) Running(customer string) LatestP95 {
	if running := l.groups[usage.GroupOf(customer)].running.Load(); running != nil {
		return running.byCustomer[customer]
	}
	return LatestP95{}
}

// RefreshRunning ranks the running figures that are out of date: after a revision, and after each slot, or less often
// where there are thousands of busy customers.
func (l *Ledger) RefreshRunning(ctx context.Context, now time.Time) (err error) {
	pacer, slot := l.db.Pacer(ctx), usage.SlotOf(now)
	for group := 0; group < usage.GroupCount && ctx.Err() == nil; group++ {
		last := l.groups[group].running.Load()
		if last == nil || last.edits != l.groups[group].edits.Load() || last.slot > slot || last.slot < slot && !now.Before(last.notBefore) {
			err = cmp.Or(err, l.refreshGroup(now, group))
			pacer.Pause()
		}
	}
	return cmp.Or(err, ctx.Err())
}

func (l *Ledger) refreshGroup(now time.Time, group int) error {
	began := time.Now()
	running := &runningFigures{byCustomer: map[string]LatestP95{}, edits: l.groups[group].edits.Load(), slot: usage.SlotOf(now)}
	err := l.viewLive(now, func(v *liveView) error {
		states, err := v.states(group)
		for i := 0; i < len(states) && err == nil; i++ {
			if s := states[i]; s.Deleted == 0 {
				h := history{liveView: v, billingState: s}
				day, dayErr := h.summaryOf(usage.DayOf(now))
				month, monthErr := h.summaryOf(usage.MonthOf(now))
				if err = cmp.Or(dayErr, monthErr); month != nil {
					running.byCustomer[s.customer] = LatestP95{day, month}
				}
			}
		}
		return err
	})
	if err == nil {
		running.notBefore = now.Add(time.Since(began) * usage.GroupCount * refreshShare)
		l.groups[group].running.Store(running)
	}
	return err
}

// TierFit compares a customer's traffic with the tiers as they are now.
type TierFit struct {
	Period           string   `json:"period" doc:"The running month or the last finished one, whichever has the higher figure"`
	P95OfferedRPS    float64  `json:"p95_offered_rps"`
	TierRPS          *float64 `json:"tier_rps" doc:"Of the customer's present tier; null for none"`
	AboveTier        bool     `json:"above_tier"`
	CoveringTier     string   `json:"covering_tier" doc:"The id of the lowest tier that covers the figure; empty for none"`
	CoveringTierName string   `json:"covering_tier_name"`
}

// TierFit returns nil for a customer with no history. It goes by what was offered, since what an enforced customer is
// served cannot pass its tier.
func (l *Ledger) TierFit(p *policy.Policy, c *policy.Customer) (*TierFit, error) {
	finished, err := l.Finished(c.ID)
	month := l.Running(c.ID).Month
	if last := finished.Month; last != nil && (month == nil || last.P95Offered > month.P95Offered) {
		month = last
	}
	if month == nil || err != nil {
		return nil, err
	}
	now := *month
	now.Tier = c.Tier
	catalogOf(p).price(&now)
	return &TierFit{now.Period.String(), now.P95OfferedRPS(), orNull(now.TierRPS), now.AboveTier, now.CoveringTier, now.CoveringTierName}, nil
}
