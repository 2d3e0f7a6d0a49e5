package usage

import (
	"context"
	"time"

	"github.com/rs/zerolog"
)

// How long a job waits for its next run.
const (
	JobInterval = 2 * time.Second
	// RetryInterval follows a failure of work that may be long, and may fail only at its end.
	RetryInterval = 10 * time.Second
)

// Host is what the usage packages need from the program around them.
type Host struct {
	Now func() time.Time
	Log zerolog.Logger
	// Job returns the function to call after each run of a job: usage_flush, p95 or retention. It may be nil.
	Job func(name string) func(error)
}

// Repeat runs a job at once and then every JobInterval, until ctx ends.
func (h Host) Repeat(ctx context.Context, name string, afterFailure time.Duration, run func(now time.Time) error) {
	report := func(error) {}
	if h.Job != nil {
		report = h.Job(name)
	}
	for {
		next := time.After(JobInterval)
		err := run(h.Now())
		if ctx.Err() != nil {
			return
		}
		if report(err); err != nil {
			next = time.After(afterFailure)
		}
		select {
		case <-ctx.Done():
			return
		case <-next:
		}
	}
}
