package policy

import "time"

// schedule checks a customer's enforce_at. before is nil for a new customer.
func (v *validation) schedule(c, before *Customer) {
	c.EnforceAt = v.instant("enforce_at", c.EnforceAt)
	unchanged := before != nil && equalValues(c.EnforceAt, before.EnforceAt)
	c.EnforceAutomatic = unchanged && before.EnforceAutomatic
	switch {
	case c.EnforceAt == nil:
	case unchanged && (c.State == Enforcement || c.EnforceAutomatic && c.Tier == ""):
		c.EnforceAt, c.EnforceAutomatic = nil, false // nothing is left to schedule
	case c.State == Enforcement:
		v.fail("enforce_at", "is for a customer in %s, and this one is in %s already", Evaluation, Enforcement)
	case c.Tier == "":
		v.fail("enforce_at", "needs a tier to enforce")
	}
}

// ScheduleEnforcement sets a customer's enforce_at on behalf of the setting auto_enforce.
func (d *Draft) ScheduleEnforcement(id string, at time.Time) (*Customer, error) {
	before, ok := d.Customer(id)
	if !ok {
		return nil, &NotFoundError{KindCustomer, id}
	}
	scheduled := *before
	scheduled.EnforceAt = &at
	c, err := d.PutCustomer(scheduled)
	if err != nil {
		return nil, err
	}
	c.EnforceAutomatic = c.EnforceAt != nil // the draft has not yet shared c
	return c, nil
}
