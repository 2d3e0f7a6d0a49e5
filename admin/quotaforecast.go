package admin

import (
	"maps"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
)

// quotaForecast is how a customer fits one quota of a tier.
type quotaForecast struct {
	LimitName   string        `json:"limit_name"`
	Limit       int64         `json:"limit"`
	Period      policy.Period `json:"period" enum:"day,week,month"`
	Used        int64         `json:"used" doc:"What the customer would start with on this tier"`
	Ends        time.Time     `json:"ends" doc:"When the running period ends"`
	PeriodsOver *int          `json:"periods_over" doc:"The periods whose traffic within the 30 days was above the limit. null if the quota counts requests, since samples are in cost"`
}

// forecastLimits holds a tier's named limits against a customer's samples and live limits. Samples cannot tell how a
// limit that is no quota would have done, so those are only named.
func forecastLimits(now time.Time, t *policy.Tier, samples []usage.Sample, live []engine.LimitStatus) (quotas []quotaForecast, others []string) {
	quotas, others = []quotaForecast{}, []string{}
	for _, name := range slices.Sorted(maps.Keys(t.Limits)) {
		l, limitName := t.Limits[name], "tier:"+name
		if l.Kind() != policy.LimitQuota {
			others = append(others, limitName)
			continue
		}
		q := quotaForecast{LimitName: limitName, Limit: *l.Count, Period: l.Period, Ends: engine.PeriodEnd(l.Period, now)}
		// What is used carries over to any tier's quota of the same name and period.
		if i := slices.IndexFunc(live, func(s engine.LimitStatus) bool { return s.LimitName == limitName && s.Period == l.Period }); i >= 0 {
			q.Used = live[i].Used
		}
		if !l.CountsRequests() {
			q.PeriodsOver = new(periodsOver(l, samples))
		}
		quotas = append(quotas, q)
	}
	return quotas, others
}

func periodsOver(quota *policy.Limit, samples []usage.Sample) (over int) {
	totals := map[time.Time]int64{}
	for _, sample := range samples {
		totals[engine.PeriodEnd(quota.Period, sample.Slot.Time())] += sample.Requests
	}
	for _, total := range totals {
		if total > *quota.Count {
			over++
		}
	}
	return over
}
