package admin

import (
	"testing"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
)

func TestForecastCountsEachSlotOnceAndOnlyAboveTheTier(t *testing.T) {
	got := forecastFor(&policy.Tier{ID: "gold", RPS: new(0.7)}, []usage.Sample{
		{Requests: 210, PeakRPS: 4},
		{Requests: 211, Denied: 100, PeakRPS: 1},
		{Requests: 5, PeakRPS: 5},
		{Requests: 900, PeakRPS: 900},
	})
	want := forecast{Tier: "gold", RPS: 0.7, Burst: 4, Slots: 8640, SlotsActive: 4, SlotsOverRate: 2, SlotsOverBurst: 2, SlotsOver: 3}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
