package commit

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/event"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// quotaAlertsTable has the alerts that became events, by the day on which their period ends, then customer, limit and type.
const quotaAlertsTable usage.Table = "usage_quota_alerts"

// quotaAlertDays is how long after a period's end its alerts are remembered, for a follower that delivers late.
const quotaAlertDays = 90

// QuotaAlerts is the Writer that turns quota alerts into events. Several nodes, or one that restarts, may give the
// same alert, and only the first becomes an event.
type QuotaAlerts struct{}

// Add implements Writer.
func (QuotaAlerts) Add(tx *tables.Tx, batch *usage.Batch) error {
	for _, alert := range batch.QuotaAlerts {
		if err := addQuotaEvent(tx, alert); err != nil {
			return err
		}
		if err := forgetOneAlert(tx, usage.DayOf(alert.Time)-quotaAlertDays); err != nil {
			return err
		}
	}
	return nil
}

func addQuotaEvent(tx *tables.Tx, a engine.QuotaAlert) error {
	what := event.QuotaWarning
	if a.Exhausted {
		what = event.QuotaExhausted
	}
	key := fmt.Appendf(tables.TimeKey(usage.DayOf(a.PeriodEnd), 0), "%s %s %s", a.Customer, a.LimitName, what)
	if known, err := tx.Get(quotaAlertsTable, key); known != nil || err != nil {
		return err
	}
	e, err := event.New(what, a.Time, a.Customer, event.QuotaData{
		LimitName: a.LimitName, Used: a.Used, Limit: a.Limit, Period: a.Period, PeriodEnd: a.PeriodEnd, Enforced: a.Enforced,
	})
	if err != nil {
		return err
	}
	return errors.Join(tx.Put(quotaAlertsTable, key, []byte(e.ID)), tx.AppendEvents(e))
}

// forgetOneAlert deletes the oldest alert, if its period ended before a day. One for each that is added keeps the table bounded.
func forgetOneAlert(tx *tables.Tx, before usage.Day) error {
	var oldest []byte
	err := tx.Scan(quotaAlertsTable, nil, false, func(key, _ []byte) bool {
		oldest = bytes.Clone(key)
		return false
	})
	if err != nil || oldest == nil || bytes.Compare(oldest, tables.TimeKey(before, 0)) >= 0 {
		return err
	}
	return tx.Delete(quotaAlertsTable, oldest)
}
