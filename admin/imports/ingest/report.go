package ingest

import (
	"time"

	"github.com/limiterd/limiterd/admin/imports/accesslog"
)

// listed is how many customers and cache statuses a report has at most.
const listed = 100

// A Report says what an ingest adds, and what became of each line.
type Report struct {
	Lines           int64 `json:"lines" doc:"The log's entries. The eight counts below add up to it"`
	AlreadyIngested int64 `json:"already_ingested" doc:"Lines that an earlier ingest has read"`
	Outcomes

	FirstUnreadable *accesslog.SkippedLine `json:"first_unreadable,omitempty"`

	Requests  int64     `json:"requests" doc:"What is added to the samples, in units of cost"`
	Denied    int64     `json:"denied" doc:"How much of that was answered with 429"`
	From      time.Time `json:"from,omitzero" doc:"When the first slot that gains starts"`
	To        time.Time `json:"to,omitzero" doc:"When the last one ends"`
	Customers int       `json:"customers"`

	ByCustomer    []CustomerTotal `json:"by_customer" nullable:"false" doc:"The 100 who gain most"`
	CacheStatuses []CacheStatus   `json:"cache_statuses" nullable:"false" doc:"Of the whole log"`
	Warnings      []string        `json:"warnings" nullable:"false"`
}

// Outcomes counts new lines by what became of them.
type Outcomes struct {
	Unreadable   int64 `json:"unreadable"`
	NoRequest    int64 `json:"no_request" doc:"Connections that sent no request"`
	AskedOrigin  int64 `json:"asked_origin" doc:"Requests that the CDN passed on, so that limiterd has seen them"`
	NotCustomers int64 `json:"not_customers" doc:"Requests from an address that no binding holds"`
	Exempt       int64 `json:"exempt" doc:"Requests that a rule exempts"`
	OutOfRange   int64 `json:"out_of_range" doc:"Customers' requests that are past retention or in the future"`
	Counted      int64 `json:"counted" doc:"Requests that are added"`
}

func (o *Outcomes) add(other Outcomes) {
	*o = Outcomes{
		o.Unreadable + other.Unreadable, o.NoRequest + other.NoRequest, o.AskedOrigin + other.AskedOrigin,
		o.NotCustomers + other.NotCustomers, o.Exempt + other.Exempt, o.OutOfRange + other.OutOfRange, o.Counted + other.Counted,
	}
}

func (o *Outcomes) total() int64 {
	return o.Unreadable + o.NoRequest + o.AskedOrigin + o.NotCustomers + o.Exempt + o.OutOfRange + o.Counted
}

// A CustomerTotal is what one customer gains.
type CustomerTotal struct {
	Customer string `json:"customer"`
	Requests int64  `json:"requests"`
	Denied   int64  `json:"denied"`
}

// A CacheStatus says how one of the CDN's cache statuses was understood.
type CacheStatus struct {
	Status  string `json:"status"`
	Lines   int64  `json:"lines"`
	Counted bool   `json:"counted"`
}
