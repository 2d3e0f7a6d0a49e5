package ticket

import (
	"sync"
	"time"
)

const (
	retryEvery = time.Second
	retryFor   = 10 * time.Minute
	maxWaiting = 50_000
)

// Retries keeps settles that failed, and tries them again until limiterd or its Redis is back. A ticket counts once,
// so no repeat can charge twice. The zero Retries is ready, and has no goroutine while it is empty.
type Retries struct {
	mu      sync.Mutex
	waiting []retry // oldest first
	running bool
}

type retry struct {
	settle  func() (done bool)
	expires time.Time
}

// Add has settle called every second for ten minutes, until it is done. It says false if too many are waiting.
func (r *Retries) Add(settle func() (done bool)) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waiting) >= maxWaiting {
		return false
	}
	if r.waiting = append(r.waiting, retry{settle, time.Now().Add(retryFor)}); !r.running {
		r.running = true
		go r.run()
	}
	return true
}

// run pauses after each failure, so that an outage gets one try a second however many are waiting. The one that
// failed goes last, since its ticket may be in the one part of a Redis Cluster that is still down.
func (r *Retries) run() {
	time.Sleep(retryEvery)
	for next, ok := r.take(); ok; next, ok = r.take() {
		if time.Now().After(next.expires) || next.settle() {
			continue
		}
		r.mu.Lock()
		r.waiting = append(r.waiting, next)
		r.mu.Unlock()
		time.Sleep(retryEvery)
	}
}

func (r *Retries) take() (next retry, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running = len(r.waiting) > 0; !r.running {
		r.waiting = nil
		return retry{}, false
	}
	next, r.waiting = r.waiting[0], r.waiting[1:]
	return next, true
}
