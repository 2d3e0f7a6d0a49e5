package ticket

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestKeepAliveRenewsEarlyAndFollowsTheLifetime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, lifetimes := time.Now(), []int{600, 0, 30, 30}
		var at []time.Duration
		stop := KeepAlive(600, func() int {
			at = append(at, time.Since(start)/time.Second)
			return lifetimes[len(at)-1]
		})
		time.Sleep(615 * time.Second)
		stop()
		KeepAlive(600, nil)()
		time.Sleep(time.Hour)
		synctest.Wait()
		if want := []time.Duration{200, 400, 600, 610}; !slices.Equal(at, want) {
			t.Errorf("renewed at %d s, want %d", at, want)
		}
	})
}

func TestRetriesOutlastAnOutageButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var retries Retries
		var tries, settled atomic.Int64
		back := time.Now().Add(time.Minute)
		retries.Add(func() bool { return false })
		for retries.Add(func() bool {
			if tries.Add(1); time.Now().Before(back) {
				return false
			}
			settled.Add(1)
			return true
		}) {
		}
		time.Sleep(time.Minute + 2*retryEvery)
		if settled.Load() != maxWaiting-1 || tries.Load() > maxWaiting+60 {
			t.Errorf("%d were settled in %d tries", settled.Load(), tries.Load())
		}
		time.Sleep(retryFor) // synctest fails a test that leaves a goroutine behind
	})
}
