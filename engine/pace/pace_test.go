package pace

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestRestsFollowTheWork(t *testing.T) {
	for name, c := range map[string]struct {
		scarce, hurry bool
		work, rest    time.Duration
	}{
		"a short piece":       {true, false, stretch - 1, 0},
		"a lone core":         {true, false, time.Millisecond, 5 * time.Millisecond},
		"a wait for the disk": {true, false, time.Second, 10 * time.Millisecond},
		"cores to spare":      {false, false, 900 * time.Microsecond, 300 * time.Microsecond},
		"in a hurry":          {true, true, time.Millisecond, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := Job(func() bool { return c.hurry })
			p.scarce = c.scarce
			time.Sleep(c.work)
			began := time.Now()
			p.Pause()
			if p.Pause(); time.Since(began) != c.rest {
				t.Errorf("%s: rested %v, want %v", name, time.Since(began), c.rest)
			}
		})
	}
}
