package main

import (
	"slices"
	"time"

	"github.com/limiterd/limiterd/bench/load"
	"github.com/limiterd/limiterd/bench/report"
)

const profileTime = 3 * time.Second

// A trial is one row of a comparison: some work on some server.
type trial struct {
	name   string
	server *server
	// work loads the server for a time, and returns the number of decisions.
	work func(time.Duration) int
	// ownTurnsOnly is for a server that also works in another trial's turns.
	ownTurnsOnly bool

	rate report.Series // decisions a second
	cpu  report.Series // the server's microseconds a decision
	busy report.Series // the server's percent of one core
}

// trial warms the server up with one pass of the script, so that it knows every caller.
func (s *server) trial(name string, script *load.Script) *trial {
	s.play(script)
	return s.coldTrial(name, script)
}

func (s *server) coldTrial(name string, script *load.Script) *trial {
	return &trial{name: name, server: s, work: func(d time.Duration) int { return s.saturate(script, d) }}
}

// compare runs the trials in turn, round after round, and prints their table.
func (b *bench) compare(trials ...*trial) {
	for _, t := range trials {
		t.work(b.duration / 10)
		t.server.charged = must(t.server.CPU())
	}
	order := slices.Clone(trials)
	for range b.rounds {
		for _, t := range order {
			t.measure(b.duration)
		}
		slices.Reverse(order) // so that a drift of the machine favours no one
	}

	if b.profiles != "" {
		for _, t := range trials {
			b.profile(t.server, t.name, profileTime, func() { t.work(profileTime) })
		}
	}

	base := trials[0]
	rows := []report.Row{{"", "decisions/s", "server µs/decision", "server busy %", "rate ratio", "CPU ratio"}}
	for _, t := range trials {
		rows = append(rows, report.Row{
			t.name, t.rate, t.cpu, report.Number(t.busy.Median()),
			report.Number(t.rate.Over(base.rate).Median()), report.Number(t.cpu.Over(base.cpu).Median()),
		})
	}
	b.Table(rows...)
}

// measure also charges what the server did since its last turn, so work that it puts off still counts.
func (t *trial) measure(d time.Duration) {
	before, start := must(t.server.CPU()), time.Now()
	if t.ownTurnsOnly {
		t.server.charged = before
	}
	decisions := float64(t.work(d))
	elapsed, after := time.Since(start), must(t.server.CPU())

	t.rate = append(t.rate, decisions/elapsed.Seconds())
	t.cpu = append(t.cpu, float64((after-t.server.charged).Microseconds())/decisions)
	t.busy = append(t.busy, 100*float64(after-before)/float64(elapsed))
	t.server.charged = after
}

// repeat times work once a round, in milliseconds.
func (b *bench) repeat(work func()) (ms report.Series) {
	for range b.rounds {
		ms = append(ms, milliseconds(work))
	}
	return ms
}

func milliseconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds() * 1000
}
