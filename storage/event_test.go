package storage

import (
	"slices"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/event"
)

func TestAnEventFromAWrongClockDoesNotStopExpiry(t *testing.T) {
	now := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct{ days, kept []int }{
		{[]int{-200, 3000, -150, -100, -5, 0}, []int{-5, 0}},
		{[]int{3000, 3000, -100, 3000, -5}, []int{3000, -5}},
		{[]int{3000, -5, -100}, []int{3000, -5, -100}},
		{[]int{-200, -100}, []int{-100}},
	} {
		db, _ := openStore(t, t.TempDir())
		for _, day := range c.days {
			e, err := event.New(event.QuotaWarning, now.AddDate(0, 0, day), "acme", nil)
			noError(t, err)
			noError(t, db.AppendEvents(e))
		}
		noError(t, db.ExpireEvents(now.Add(-event.Retention)))
		var kept []int
		noError(t, db.ScanEvents(0, func(_ uint64, e event.Event) bool {
			kept = append(kept, int(e.Time.Sub(now).Hours()/24))
			return true
		}))
		if !slices.Equal(kept, c.kept) {
			t.Errorf("of the days %v, %v are kept, want %v", c.days, kept, c.kept)
		}
	}
}
