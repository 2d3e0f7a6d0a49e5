// Package replay runs access logs through the engine, on the logs' own clock, to show what a policy would have done.
package replay

import (
	"cmp"
	"io"
	"math"
	"time"

	"github.com/limiterd/limiterd/admin/imports/accesslog"
	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/record"
)

// lateAfter is how far behind the clock a line must be to be worth a warning. A slow request is logged late, but not this late.
const lateAfter = 5 * time.Minute

// A Log is an access log, plain or compressed. Its name is for messages.
type Log struct {
	Name string
	io.Reader
}

// Config says how to replay.
type Config struct {
	Policy *policy.Policy
	// Publishers takes the user name that a line logs as a publisher's id.
	Publishers bool
	// Mapping and Zone are as in accesslog.Options.
	Mapping accesslog.Mapping
	Zone    *time.Location
	// Top is how many denied callers the report lists.
	Top int
}

// Run merges the logs by time, so they may be rotated files in any order, or those of several servers.
// A line that cannot be read is counted; a log that cannot be read is an error.
func Run(config Config, logs []Log) (*Report, error) {
	r := newReplay(config)
	// One goroutine reads while this one decides.
	const batches = 4
	empty, full := make(chan *batch, batches), make(chan *batch, batches)
	for range batches {
		empty <- new(batch)
	}
	var readErr, decideErr error
	go func() {
		defer close(full)
		readErr = merge(logs, &config, &r.remarks, empty, full)
	}()
	for b := range full {
		for i := 0; i < len(b.entries) && decideErr == nil; i++ {
			decideErr = r.decide(&b.entries[i])
		}
		empty <- b
	}
	if err := cmp.Or(readErr, decideErr); err != nil {
		return nil, err
	}
	return r.finish(config.Top)
}

type replay struct {
	engine   *engine.Engine
	table    *counter.Table
	recorder *record.Recorder
	swept    int // entries that the last sweep left

	now      time.Time // the latest time seen
	decision [1]engine.Decision

	report  Report
	remarks remarks // belongs to the reading goroutine
	callers callers
	denials denials
	bills   bills
}

func newReplay(config Config) *replay {
	// Nothing is evicted, so that the result is exact and the same each time.
	const unbounded = math.MaxInt32
	r := &replay{
		table: counter.NewTable(unbounded, counter.NewSeed()), recorder: record.NewRecorder(unbounded),
		callers: newCallers(config.Policy.IPv6Prefix()), denials: newDenials(), bills: newBills(config.Policy),
	}
	r.engine = engine.New(engine.Config{Policy: config.Policy, Counters: r.table, Recorders: []engine.Recorder{r.recorder}})
	return r
}

func (r *replay) decide(e *entry) error {
	switch {
	case r.report.Requests == 0:
		r.now, r.report.From = e.time, e.time
	case e.time.After(r.now):
		if usage.HourOf(e.time) != usage.HourOf(r.now) {
			if err := r.closeHour(e.time); err != nil {
				return err
			}
		}
		r.now = e.time
	case r.now.Unix()-e.time.Unix() > int64(lateAfter/time.Second):
		r.report.Late++
	}
	r.engine.Check(r.now, e.request[:], r.decision[:])
	d := &r.decision[0]
	r.report.Requests++
	if !d.Allowed || d.ShadowLimit != "" {
		r.denials.add(r.now, d)
	}
	return nil
}

// closeHour sums up what the recorder holds, so that memory does not grow with the length of the logs.
func (r *replay) closeHour(next time.Time) error {
	if err := r.drain(); err != nil {
		return err
	}
	if month := usage.MonthOf(r.now); month != usage.MonthOf(next) {
		r.bills.close(month, r.report.From, next)
	}
	if r.table.Len() > 2*r.swept+100_000 {
		for shard := range counter.Shards {
			r.table.Sweep(r.now.UnixMicro(), shard)
		}
		r.swept = r.table.Len()
	}
	return nil
}

func (r *replay) drain() error {
	batch := r.recorder.Drain()
	r.bills.add(batch.Traffic)
	for _, part := range batch.Counts {
		counts, err := part.Counts()
		if err != nil {
			return err
		}
		r.callers.add(counts)
	}
	return nil
}

func (r *replay) finish(top int) (*Report, error) {
	if err := r.drain(); err != nil {
		return nil, err
	}
	r.bills.close(usage.MonthOf(r.now), r.report.From, r.now)
	report := r.report
	report.To, report.Customers = r.now, r.bills.sorted()
	report.Skipped, report.FirstSkipped, report.UnreadableLog = r.remarks.skipped, r.remarks.firstSkipped, r.remarks.unreadable
	report.Doubts = r.remarks.Doubts
	r.denials.fill(&report, top)
	r.callers.fill(&report)
	report.Allowed = report.Requests - report.Denied
	return &report, nil
}
