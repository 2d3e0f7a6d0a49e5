package admin

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
)

func TestForecastHoldsEachQuotaAgainstItsOwnPeriods(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, time.March, n, 0, 0, 0, 0, time.UTC) } // the 2nd is a Monday
	tier := &policy.Tier{Limits: map[string]*policy.Limit{
		"calls":   {Count: new(int64(1)), Period: policy.Month, Unit: policy.UnitRequests},
		"daily":   {Count: new(int64(100)), Period: policy.Day},
		"streams": {Concurrent: new(int64(3))},
		"weekly":  {Count: new(int64(150)), Period: policy.Week},
	}}
	samples := []usage.Sample{
		{Slot: usage.SlotOf(day(1)), Requests: 100},
		{Slot: usage.SlotOf(day(2)), Requests: 60},
		{Slot: usage.SlotOf(day(3)) - 1, Requests: 41},
		{Slot: usage.SlotOf(day(3)), Requests: 50},
	}
	live := []engine.LimitStatus{{LimitName: "tier:daily", Period: policy.Day, Used: 50}, {LimitName: "tier:weekly", Period: policy.Month, Used: 251}}

	quotas, others := forecastLimits(day(3).Add(time.Hour), tier, samples, live)
	want := []quotaForecast{
		{LimitName: "tier:calls", Limit: 1, Period: policy.Month, Ends: day(32)},
		{LimitName: "tier:daily", Limit: 100, Period: policy.Day, Used: 50, Ends: day(4), PeriodsOver: new(1)},
		{LimitName: "tier:weekly", Limit: 150, Period: policy.Week, Ends: day(9), PeriodsOver: new(1)},
	}
	if !reflect.DeepEqual(quotas, want) || !slices.Equal(others, []string{"tier:streams"}) {
		t.Errorf("got %+v and %q, want %+v and tier:streams", quotas, others, want)
	}
}
