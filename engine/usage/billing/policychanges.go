package billing

import (
	"bytes"
	"cmp"
	"encoding/json"
	"sync"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
)

// policyDayTotal is the day of the latest edit of the policy. It is stored at once, while the changes themselves wait
// for the next transaction. So if a crash loses a change, the next start finds the difference, and knows its day.
const policyDayTotal = "policy day"

// policyChanges notes on which day tiers and customers change, so that a period can be closed as it was at its end,
// however much later.
type policyChanges struct {
	mu             sync.Mutex
	customers      map[string]TierAndState // of those that exist; nil before the first policy
	catalog        []byte                  // the latest tierCatalog, as JSON
	waiting        []policyChange
	day, storedDay usage.Day // of the latest policy
}

// policyChange is a change to the tiers, or to one customer. One with no day is only how things stood at the start.
type policyChange struct {
	tierChange
	catalog  []byte
	customer string
	deleted  bool
}

func tierOf(c *policy.Customer) TierAndState {
	return TierAndState{Tier: c.Tier, State: string(c.State)}
}

// SetPolicy tells the Ledger of a new policy.
func (l *Ledger) SetPolicy(now time.Time, p *policy.Policy) {
	l.policy.Store(p)
	if newDay := l.changes.note(usage.DayOf(now), p); newDay {
		// After a failure the changes go with the next batch, whose job reports it.
		_ = l.StorePolicyChanges()
	}
}

// StorePolicyChanges stores the changes that would otherwise go with the next batch.
func (l *Ledger) StorePolicyChanges() error { return l.update(func(*ledgerTx) error { return nil }) }

func (c *policyChanges) note(today usage.Day, p *policy.Policy) (newDay bool) {
	catalog, _ := json.Marshal(catalogOf(p)) // the policy holds nothing that JSON cannot
	c.mu.Lock()
	defer c.mu.Unlock()
	day, starting := today, c.customers == nil
	if starting {
		day, c.customers = 0, map[string]TierAndState{}
	}
	if !bytes.Equal(catalog, c.catalog) {
		c.catalog, c.waiting = catalog, append(c.waiting, policyChange{tierChange: tierChange{Day: day}, catalog: catalog})
	}
	for customer := range p.Customers() {
		if tier := tierOf(customer); c.customers[customer.ID] != tier {
			c.customers[customer.ID] = tier
			c.waiting = append(c.waiting, policyChange{tierChange: tierChange{day, tier}, customer: customer.ID})
		}
	}
	for customer := range p.DeletedCustomers() {
		if _, existed := c.customers[customer.ID]; existed || starting {
			delete(c.customers, customer.ID)
			c.waiting = append(c.waiting, policyChange{tierChange: tierChange{day, tierOf(customer)}, customer: customer.ID, deleted: true})
		}
	}
	c.day = today
	return c.day != c.storedDay
}

func (tx *ledgerTx) storePolicyChanges() error {
	c := &tx.ledger.changes
	c.mu.Lock()
	waiting, day, newDay := c.waiting, c.day, c.day != c.storedDay
	c.mu.Unlock()
	if len(waiting) == 0 && !newDay {
		return nil
	}
	tx.AfterCommit(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.waiting, c.storedDay = append([]policyChange(nil), c.waiting[len(waiting):]...), day
	})
	lastDay, err := tx.Total(policyDayTotal)
	if err == nil && int64(day) != lastDay {
		err = tx.PutTotal(policyDayTotal, int64(day))
	}
	for i := 0; i < len(waiting) && err == nil; i++ {
		err = tx.storePolicyChange(&waiting[i], cmp.Or(waiting[i].Day, usage.Day(lastDay), day))
	}
	return err
}

func (tx *ledgerTx) storePolicyChange(change *policyChange, day usage.Day) error {
	if change.catalog != nil {
		return tx.storeCatalog(day, change.catalog)
	}
	return tx.editState(change.customer, func(s *billingState) (err error) {
		s.setTier(day, change.TierAndState)
		if change.deleted && s.Deleted == 0 {
			// Under a clock that is behind, the date alone would cut off days that have samples.
			s.Deleted, err = tx.lastArchivedDay(s, max(day, s.First, s.created()))
		}
		return err
	})
}
