// Package pace keeps background work from holding up decisions.
package pace

import (
	"runtime"
	"time"
)

const (
	// stretch is how much work is done between rests.
	stretch = 500 * time.Microsecond
	// longestStretch is the most that counts as work. Anything longer was mostly a wait for the disk.
	longestStretch = 2 * time.Millisecond
)

// Pacer breaks one goroutine's work into stretches, with a rest after each. A nil Pacer never rests.
type Pacer struct {
	hurry  func() bool
	scarce bool // the work must leave most of its core to the checks
	rested time.Time
}

// Job makes a pacer for work that can take its time. It skips its rests while hurry, which may be nil, says so.
func Job(hurry func() bool) *Pacer {
	return &Pacer{hurry: hurry, scarce: runtime.NumCPU() == 1, rested: time.Now()}
}

// Pause is called between small pieces of work.
func (p *Pacer) Pause() {
	if p == nil {
		return
	}
	worked := time.Since(p.rested)
	if worked < stretch {
		return
	}
	if p.hurry == nil || !p.hurry() {
		time.Sleep(p.restAfter(min(worked, longestStretch)))
	}
	p.rested = time.Now()
}

// restAfter gives a job a sixth of a lone core, so that three at once still leave half of it to the checks.
// With more cores it need only not hog one.
func (p *Pacer) restAfter(worked time.Duration) time.Duration {
	if p.scarce {
		return 5 * worked
	}
	return worked / 3
}
