// Package event describes what happened to a customer. An event is stored in the transaction that stores its cause,
// so it exists exactly when its cause does.
package event

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Type says what happened. Its values are on the wire.
type Type string

// These are the types that policy.EventTypes lists, and the one that tests a webhook.
const (
	AboveTier            Type = "customer.above_tier"
	EnforcementScheduled Type = "customer.enforcement_scheduled"
	EnforcementCancelled Type = "customer.enforcement_cancelled"
	StateChanged         Type = "customer.state_changed"
	ValveTripped         Type = "valve.tripped"
	ValveClosed          Type = "valve.closed"
	QuotaWarning         Type = "quota.warning"
	QuotaExhausted       Type = "quota.exhausted"
	MonthClosed          Type = "month.closed"
	P95Revised           Type = "p95.revised"

	WebhookTest Type = "webhook.test"
)

// Event is one thing that happened to one customer.
type Event struct {
	ID       string          `json:"id"`
	Type     Type            `json:"type"`
	Time     time.Time       `json:"time"`
	Customer string          `json:"customer"`
	Data     json.RawMessage `json:"data"`
	// Imported marks an event that an import or an ingest caused. Nobody is mailed about it.
	Imported bool `json:"imported,omitempty"`
}

// New makes an event with a random id, and with data as JSON.
func New(what Type, now time.Time, customer string, data any) (Event, error) {
	encoded, err := json.Marshal(data)
	if err != nil {
		return Event{}, fmt.Errorf("encode the event %s: %w", what, err)
	}
	return Event{ID: "evt_" + strings.ToLower(rand.Text()), Type: what, Time: now.UTC().Truncate(time.Second), Customer: customer, Data: encoded}, nil
}
