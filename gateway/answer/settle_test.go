package answer

import (
	"slices"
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
		if want := []time.Duration{200, 400, 600, 610}; !slices.Equal(at, want) {
			t.Errorf("renewed at %d s, want %d", at, want)
		}
	})
}
