package replay

import (
	"time"

	"github.com/limiterd/limiterd/admin/imports/accesslog"
)

// A Report is the result of a replay. Its counts are of lines, except where they say cost.
type Report struct {
	Requests   int64 `json:"requests"`
	Allowed    int64 `json:"allowed"`
	Denied     int64 `json:"denied"`
	Skipped    int64 `json:"skipped"`
	Identities int   `json:"identities"`
	// ShadowDenied is the allowed requests that a shadow limit would have denied.
	ShadowDenied int64 `json:"shadow_denied"`
	// Late is the requests logged more than five minutes behind the clock.
	Late int64 `json:"late"`
	accesslog.Doubts

	From         time.Time              `json:"from,omitzero"`
	To           time.Time              `json:"to,omitzero"`
	FirstSkipped *accesslog.SkippedLine `json:"first_skipped"`
	// UnreadableLog is the first line of a log in which no line could be read.
	UnreadableLog *accesslog.SkippedLine `json:"unreadable_log,omitempty"`

	DeniedIdentities int            `json:"denied_identities"`
	DeniedCallers    []DeniedCaller `json:"denied_callers"` // the most denied first
	DeniedHours      []DeniedHour   `json:"denied_hours"`   // oldest first
	Customers        []Bill         `json:"customers"`
	BusiestHours     []Spread       `json:"busiest_hours"`
}

// A DeniedCaller is an identity that a limit denied, or that a shadow limit would have.
type DeniedCaller struct {
	Identity     string    `json:"identity"`
	Denied       int64     `json:"denied"`
	ShadowDenied int64     `json:"shadow_denied"`
	Limits       []string  `json:"limits"`
	First        time.Time `json:"first"`
	Last         time.Time `json:"last"`
}

// A DeniedHour is a clock hour with denials.
type DeniedHour struct {
	Hour         time.Time `json:"hour"`
	Denied       int64     `json:"denied"`
	ShadowDenied int64     `json:"shadow_denied"`
	Identities   int       `json:"identities"`
}

// A Bill is a customer's p95, in units of cost, over the slots of one month that the logs span.
type Bill struct {
	Customer      string  `json:"customer"`
	Period        string  `json:"period"`
	P95Requests   int64   `json:"p95_requests"`
	P95RPS        float64 `json:"p95_rps"`
	P95OfferedRPS float64 `json:"p95_offered_rps"`
	PeakRPS       int64   `json:"peak_rps"`
	Requests      int64   `json:"requests"`
	Denied        int64   `json:"denied"`
	Slots         int64   `json:"slots"`
	Tier          string  `json:"tier"`
}

// A Spread says how much the callers of one kind asked for, each in its own busiest clock hour, in units of cost.
type Spread struct {
	Kind    string `json:"kind"` // anonymous or publisher
	Callers int    `json:"callers"`
	// Nearest ranks.
	P50  int64 `json:"p50"`
	P90  int64 `json:"p90"`
	P99  int64 `json:"p99"`
	P999 int64 `json:"p999"`
	Max  int64 `json:"max"`

	Limits []TrialLimit `json:"limits"`
}

// A TrialLimit is a round number, and how many callers' busiest hour is above it.
type TrialLimit struct {
	Hourly       int64 `json:"hourly"`
	CallersAbove int   `json:"callers_above"`
}
