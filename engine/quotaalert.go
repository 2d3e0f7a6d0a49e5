package engine

import (
	"strings"
	"sync"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
)

// QuotaAlert says that a customer has used 80% of a quota, or all of it. An engine gives each once in a period.
// Another node, or this one after a restart, may give it again.
type QuotaAlert struct {
	Time                time.Time
	Customer, LimitName string
	Exhausted           bool
	Used, Limit         int64
	Period              string
	PeriodEnd           time.Time
	// Enforced is false if the quota is only counted, and denies nothing.
	Enforced bool
}

// quotaAlerts remembers what it has reported. It has an entry for each quota of a customer at most.
type quotaAlerts struct {
	report func(QuotaAlert)

	mu       sync.Mutex
	reported map[customerQuota]alertedPeriod
}

type customerQuota struct {
	customer counter.Key
	state    uint64
}

type alertedPeriod struct {
	end       int64
	exhausted bool
}

// nearlyUsedUp says whether a quota's charge is a customer's own, and has reached 80%.
func nearlyUsedUp(c *counter.Charge) bool {
	return identity.Kind(c.Key.Tag>>8) == identity.KindCustomer && c.Used > 0 && c.Used*5 >= c.Limit.Quota.Count*4
}

// note reports what is new about a charge that was made at a Unix time.
func (a *quotaAlerts) note(now time.Time, wall int64, customer *identity.ID, c *counter.Charge) {
	l := c.Limit
	if a.report == nil || l.Kind != counter.Quota || l.Shadow || !nearlyUsedUp(c) {
		return
	}
	reached := alertedPeriod{end: l.Quota.Period.End(wall), exhausted: c.Used >= l.Quota.Count}
	warn, exhausted := a.advance(customerQuota{c.Key, l.State}, reached)
	if !warn && !exhausted {
		return
	}
	alert := QuotaAlert{
		Time: now, Customer: strings.Clone(customer.Name), LimitName: l.Name, Used: c.Used, Limit: l.Quota.Count,
		Period: string(periodName(l)), PeriodEnd: time.UnixMicro(reached.end).UTC(), Enforced: !l.CountOnly,
	}
	if warn {
		a.report(alert)
	}
	if alert.Exhausted = true; exhausted {
		a.report(alert)
	}
}

// advance says which of the two alerts are due, and notes them as given.
func (a *quotaAlerts) advance(quota customerQuota, reached alertedPeriod) (warn, exhausted bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	before := a.reported[quota]
	warn = before.end != reached.end
	if exhausted = reached.exhausted && (warn || !before.exhausted); warn || exhausted {
		if a.reported == nil {
			a.reported = map[customerQuota]alertedPeriod{}
		}
		a.reported[quota] = reached
	}
	return warn, exhausted
}
