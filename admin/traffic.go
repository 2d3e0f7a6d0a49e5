package admin

import (
	"context"
	"sync"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/telemetry"
)

// TrafficTick is how often Traffic must be sampled.
const TrafficTick = 2 * time.Second

const (
	// A series has at most this many points; a longer span has longer steps.
	trafficPoints = 150
	keptTicks     = int64((time.Hour + time.Minute) / TrafficTick)

	// End users may send a forwarding header themselves, so a few of them prove nothing.
	untrustedSpan    = 5 * time.Minute
	untrustedMinimum = 20
	untrustedPercent = 20
)

// Traffic keeps the last hour of decisions for the overview's chart. It reads counters that are kept anyway, and so
// costs a decision nothing. It is safe for concurrent use.
type Traffic struct {
	totals func() telemetry.Totals

	mu    sync.Mutex
	last  telemetry.Totals
	ticks [keptTicks]tick // a ring
	end   int64           // the tick after the latest that was sampled
}

// tick is the decisions of one TrafficTick. Ticks are numbered from the start of 1970.
type tick struct {
	number int64
	telemetry.Totals
}

func tickOf(t time.Time) int64 { return t.UnixNano() / int64(TrafficTick) }

// NewTraffic follows totals, which must never fall.
func NewTraffic(now time.Time, totals func() telemetry.Totals) *Traffic {
	return &Traffic{totals: totals, last: totals(), end: tickOf(now)}
}

// Run samples at the end of each tick, until ctx ends.
func (t *Traffic) Run(ctx context.Context, now func() time.Time) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(TrafficTick - time.Duration(now().UnixNano())%TrafficTick):
			t.Sample(now())
		}
	}
}

// Sample files the decisions since the last call under the tick that ends nearest to now.
func (t *Traffic) Sample(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end = tickOf(now.Round(TrafficTick))
	ended := &t.ticks[(t.end-1)%keptTicks]
	if ended.number != t.end-1 {
		*ended = tick{number: t.end - 1}
	}
	totals := t.totals()
	ended.AddGrowth(t.last, totals)
	t.last = totals
}

// between adds up the ticks from one up to another.
func (t *Traffic) between(from, end int64) (sum telemetry.Totals) {
	for number := max(from, 0); number < end; number++ {
		if kept := &t.ticks[number%keptTicks]; kept.number == number {
			sum.AddGrowth(telemetry.Totals{}, kept.Totals)
		}
	}
	return sum
}

func decisionsIn(totals telemetry.Totals) (n uint64) {
	for _, outcomes := range totals.BySource {
		n += outcomes.Allowed + outcomes.Denied + outcomes.Shadowed
	}
	return n
}

type trafficReport struct {
	Decisions           uint64              `json:"decisions" doc:"Since limiterd started"`
	FirstCheck          string              `json:"first_check" doc:"A shell command that sends this node a check"`
	StepSeconds         int64               `json:"step_seconds"`
	Times               []int64             `json:"times" nullable:"false" doc:"When each step ends, in Unix seconds"`
	Sources             []sourceTraffic     `json:"sources" nullable:"false"`
	Shadowed            uint64              `json:"shadowed" doc:"Allowed decisions, over all steps, that a shadow limit would have denied"`
	UntrustedForwarding untrustedForwarding `json:"untrusted_forwarding"`
}

type sourceTraffic struct {
	Source  string   `json:"source" enum:"ACCESS_TOKEN,CIDR,SESSION,IP"`
	Allowed []uint64 `json:"allowed" nullable:"false" doc:"Decisions in each step"`
	Denied  []uint64 `json:"denied" nullable:"false"`
}

type untrustedForwarding struct {
	Requests uint64 `json:"requests" doc:"Those of the last 5 minutes whose forwarding header came from a peer that is not trusted"`
	Of       uint64 `json:"of" doc:"All requests of the last 5 minutes"`
	Warn     bool   `json:"warn" doc:"They are so many that a proxy is probably being limited as one caller"`
}

func (t *Traffic) report(span time.Duration) trafficReport {
	t.mu.Lock()
	defer t.mu.Unlock()
	const tickSeconds = int64(TrafficTick / time.Second)
	ticks := int64(span / TrafficTick)
	step := (ticks + trafficPoints - 1) / trafficPoints
	report := trafficReport{Decisions: decisionsIn(t.totals()), StepSeconds: step * tickSeconds}
	for source := range identity.Source(identity.Sources) {
		report.Sources = append(report.Sources, sourceTraffic{Source: source.String()})
	}
	// Steps keep their places from one report to the next, so that a point keeps its value as the chart moves.
	end := t.end - t.end%step
	for from := end - ticks/step*step; from < end; from += step {
		report.Times = append(report.Times, (from+step)*tickSeconds)
		for i, outcomes := range t.between(from, from+step).BySource {
			series := &report.Sources[i]
			series.Allowed, series.Denied = append(series.Allowed, outcomes.Allowed+outcomes.Shadowed), append(series.Denied, outcomes.Denied)
			report.Shadowed += outcomes.Shadowed
		}
	}
	recent := t.between(t.end-int64(untrustedSpan/TrafficTick), t.end)
	untrusted, all := recent.UntrustedForward, decisionsIn(recent)
	report.UntrustedForwarding = untrustedForwarding{untrusted, all, untrusted >= untrustedMinimum && 100*untrusted >= untrustedPercent*all}
	return report
}
