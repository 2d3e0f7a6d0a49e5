package answer

import (
	"fmt"
	"strconv"
	"strings"
)

// Settle is the body of POST /v1/settle.
type Settle struct {
	Ticket string `json:"ticket"`
	// Cost is what the request came to cost, or nil to keep the cost of its check. 0 is a refund.
	Cost *int64 `json:"cost,omitempty"`
	// Status is that of the app's response, if it is known. With the setting refund_server_errors, a 5xx costs nothing.
	Status int `json:"status,omitempty"`
	// Renew says that the request is still running. It settles nothing, and keeps the ticket from lapsing.
	Renew bool `json:"renew,omitempty"`
}

// Settled is the answer to a Settle.
type Settled struct {
	// Settled is false for a ticket that was settled before, or is forgotten.
	Settled bool `json:"settled"`
	// TicketSeconds comes with a ticket that was renewed: it now lapses that much later.
	TicketSeconds int `json:"ticket_seconds,omitempty"`
	// Error stands in the place of a batch's item that failed. Retry says that it may work if it is sent again.
	Error string `json:"error,omitempty"`
	Retry bool   `json:"retry,omitempty"`
}

// ParseCost reads the value of HeaderCost.
func ParseCost(text string) (int64, error) {
	cost, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || cost < 0 || cost > MaxCost {
		return 0, fmt.Errorf("%s is %.40q, and must be a whole number from 0 to %d", HeaderCost, text, MaxCost)
	}
	return cost, nil
}
