// Package ratelimit limits the callers of a Go HTTP server.
//
// A [Limiter] is a token bucket for each user, in this process, and needs nothing else. A [Client] asks a
// running limiterd, and so has its tiers, rules and usage reports. Both have the same Middleware.
package ratelimit

import (
	"fmt"
	"hash/maphash"
	"time"
	"weak"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/limit"
)

const (
	maxUsers   = 5_000_000
	sweepEvery = 30 * time.Second
)

// Limiter keeps a token bucket for each user. It is safe for concurrent use and needs no closing.
// It forgets a user whose bucket has filled again, and past five million users, one that has used little.
type Limiter struct {
	middlewareOptions
	table  *counter.Table
	bucket *counter.Limit
	seed   maphash.Seed
	start  time.Time
}

// NewLimiter makes buckets that start full, hold capacity tokens (rounded down), and regain ratePerSecond,
// which may be a fraction. A capacity of 0 admits nothing, and a rate of 0 never refills.
// It panics if either is negative or NaN, or if capacity is above 10⁹.
func NewLimiter(capacity, ratePerSecond float64, options ...Option) *Limiter {
	if !(capacity >= 0 && capacity <= limit.MaxCount) {
		panic(fmt.Sprintf("ratelimit: capacity is %v, and must be from 0 to %d", capacity, limit.MaxCount))
	}
	if !(ratePerSecond >= 0) {
		panic(fmt.Sprintf("ratelimit: ratePerSecond is %v, and must be 0 or more", ratePerSecond))
	}
	l := &Limiter{
		middlewareOptions: defaultMiddlewareOptions(),
		table:             counter.NewTable(maxUsers, counter.NewSeed()),
		bucket:            counter.NewBucket("user_rps", limit.Bucket{Rate: limit.RateOf(ratePerSecond), Burst: int64(capacity)}),
		seed:              maphash.MakeSeed(),
		start:             time.Now(),
	}
	for _, option := range options {
		option(&l.middlewareOptions)
	}
	sweepLater(weak.Make(l))
	return l
}

// Allow takes a token from the user's bucket, and reports whether there was one.
func (l *Limiter) Allow(userID string) bool { return l.take(userID).Fits }

func (l *Limiter) take(userID string) limit.Outcome {
	return l.table.Take(l.now(), counter.Key{Hi: maphash.String(l.seed, userID), Tag: 1}, l.bucket)
}

// now is monotonic: a step of the wall clock neither refills nor locks out.
func (l *Limiter) now() int64 { return time.Since(l.start).Microseconds() }

// sweepLater forgets idle users on a timer, which holds no goroutine while it waits. The pointer is weak so
// that a Limiter nobody uses is collected, and its timer ends.
func sweepLater(pointer weak.Pointer[Limiter]) {
	time.AfterFunc(sweepEvery, func() {
		l := pointer.Value()
		if l == nil {
			return
		}
		for shard := range counter.Shards {
			l.table.Sweep(l.now(), shard)
		}
		sweepLater(pointer)
	})
}
