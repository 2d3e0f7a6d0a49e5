package usage

import (
	"cmp"
	"sync"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
)

// roster notes on which day each customer's terms change, so that a period can be closed with the terms that it
// ended on, however much later.
type roster struct {
	mu        sync.Mutex
	known     map[string]Terms // of the customers that exist
	changes   []termsChange
	day       Day // of the latest policy
	storedDay Day
}

// termsChange with no day was found at the start. It may be no change, or one that a crash kept from being stored.
type termsChange struct {
	customer string
	datedTerms
	deleted bool
}

// termsChanges is what waits for the next transaction.
type termsChanges struct {
	list []termsChange
	day  Day // of the latest policy, if that is news
}

// policyDayTotal is the day of the latest policy, and so of any change that a crash lost.
const policyDayTotal = "policy day"

func termsOf(c *policy.Customer) Terms { return Terms{Tier: c.Tier, State: string(c.State)} }

// SetPolicy tells the Ledger of the policy at the start, and of each one after.
func (l *Ledger) SetPolicy(now time.Time, p *policy.Policy) {
	l.policy.Store(p)
	if newDay := l.roster.note(DayOf(now), p); newDay {
		// After a failure the changes go with the next flush, which reports it.
		_ = l.update(func(*book) error { return nil })
	}
}

func (r *roster) note(today Day, p *policy.Policy) (newDay bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	day, starting := today, r.known == nil
	if starting {
		day, r.known = 0, map[string]Terms{}
	}
	for c := range p.Customers() {
		if terms := termsOf(c); r.known[c.ID] != terms {
			r.known[c.ID] = terms
			r.changes = append(r.changes, termsChange{c.ID, datedTerms{day, terms}, false})
		}
	}
	for c := range p.DeletedCustomers() {
		if _, existed := r.known[c.ID]; existed || starting {
			delete(r.known, c.ID)
			r.changes = append(r.changes, termsChange{c.ID, datedTerms{day, termsOf(c)}, true})
		}
	}
	r.day = today
	return r.day != r.storedDay
}

func (r *roster) waiting() termsChanges {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.day == r.storedDay {
		return termsChanges{list: r.changes}
	}
	return termsChanges{r.changes, r.day}
}

func (r *roster) stored(changes termsChanges) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changes = r.changes[len(changes.list):]
	if changes.day != 0 {
		r.storedDay = changes.day
	}
}

func (b *book) applyTerms(changes termsChanges) error {
	if len(changes.list) == 0 && changes.day == 0 {
		return nil
	}
	lastDay, err := b.total(policyDayTotal)
	if err == nil && changes.day != 0 && int64(changes.day) != lastDay {
		err = b.putTotal(policyDayTotal, int64(changes.day))
	}
	for _, change := range changes.list {
		if err != nil {
			break
		}
		b.pacer.Pause()
		day := cmp.Or(change.Day, Day(lastDay), changes.day)
		err = b.editAccount(change.customer, func(a *account) error {
			a.setTerms(day, change.Terms)
			if change.deleted && a.Deleted == 0 {
				a.Deleted = max(day, a.First)
			}
			return nil
		})
	}
	return err
}
