package policy

import (
	"iter"
	"strconv"
	"strings"
	"time"
)

// A deleted customer is remembered for good, so it is packed into one short string. Its id comes first, and the
// separator is a character that no field may hold.
const packSeparator = "\x00"

func packDeleted(c *Customer) string {
	var state, deleted string
	if c.State == Enforcement {
		state = "E"
	}
	if c.Deleted != nil {
		deleted = strconv.FormatInt(c.Deleted.Unix(), 36)
	}
	return strings.Join([]string{c.ID, state, deleted, c.Tier, c.Name}, packSeparator)
}

func unpackDeleted(packed string) *Customer {
	fields := strings.SplitN(packed, packSeparator, 5)
	c := &Customer{ID: fields[0], State: Evaluation, Tier: fields[3], Name: fields[4], Emails: []string{}}
	if fields[1] != "" {
		c.State = Enforcement
	}
	if seconds, err := strconv.ParseInt(fields[2], 36, 64); err == nil {
		c.Deleted = new(time.Unix(seconds, 0).UTC())
	}
	return c
}

// DeletedCustomer returns the id, name, tier and state that a customer had, and when it was deleted.
func (c *catalog) DeletedCustomer(id string) (found *Customer, ok bool) {
	c.deleted.Ascend(id+packSeparator, func(packed string) bool {
		if packedID, _, _ := strings.Cut(packed, packSeparator); packedID == id {
			found = unpackDeleted(packed)
		}
		return false
	})
	return found, found != nil
}

// DeletedCustomers yields the deleted customers by id.
func (c *catalog) DeletedCustomers() iter.Seq[*Customer] {
	return func(yield func(*Customer) bool) {
		c.deleted.Scan(func(packed string) bool { return yield(unpackDeleted(packed)) })
	}
}
