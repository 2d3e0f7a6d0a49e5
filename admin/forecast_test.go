package admin

import (
	"reflect"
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
		{Requests: 6000},
		{Requests: 6000, PeakRPS: 2},
	})
	want := forecast{Tier: "gold", RPS: new(0.7), Burst: new(int64(4)), Slots: 8640, SlotsActive: 6, SlotsOverRate: 4, SlotsOverBurst: 2, SlotsWithoutPeak: 2, SlotsOver: 5}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
