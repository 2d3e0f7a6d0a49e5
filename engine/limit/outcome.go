// Package limit holds the algorithms: the rolling window, the token bucket, the safety valve, the calendar quota and
// the cap on concurrency. They are pure and use integers only. Every instant and wait is in microseconds,
// and is passed in.
package limit

import "math"

const (
	// Second is one second in the package's unit of time.
	Second = 1_000_000
	// Never is the wait of a request that no amount of waiting admits.
	Never = math.MaxInt64
	// MaxCount is the largest burst, and the largest limit of a window.
	MaxCount = 1_000_000_000
	// MaxUse is where the use of a window or a bucket stops growing, debt included. It fits in 32 bits.
	MaxUse = 4_000_000_000
)

// Outcome is one limit's verdict on one request.
type Outcome struct {
	// Used is what has been used, which debt can take past the limit. A valve has none.
	Used int64
	// Remaining is what is left, never below 0.
	Remaining int64
	// Wait is the time until the cost fits if it does not. If it does, it is the time until Remaining
	// next rises, and 0 when nothing is used. For a valve it is the time until it closes.
	Wait int64
	// Fits says that the limit has room for the cost.
	Fits bool
	// Tripped says that this request tripped a valve that was closed.
	Tripped bool
}

// WaitSeconds is Wait in seconds, rounded up. Where waiting cannot help it is an hour.
func (o Outcome) WaitSeconds() int64 {
	if o.Wait == Never {
		return 3600
	}
	return (o.Wait + Second - 1) / Second
}
