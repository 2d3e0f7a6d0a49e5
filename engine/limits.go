package engine

import (
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/limit"
	"github.com/limiterd/limiterd/engine/policy"
)

var periods = map[policy.Period]limit.Period{policy.Day: limit.Day, policy.Week: limit.Week, policy.Month: limit.Month}

// periodName is the policy's word for a limit's period. It is empty for a limit that is no quota.
func periodName(l *counter.Limit) policy.Period {
	for name, period := range periods {
		if period == l.Quota.Period {
			return name
		}
	}
	return ""
}

// limit turns a policy's limit into one on the state of that name.
func (c *compiler) limit(label counter.Label, name string, from *policy.Limit) (l *counter.Limit) {
	switch from.Kind() {
	case policy.LimitWindow:
		l = counter.NewWindow(name, limit.Window{Count: *from.Count, Seconds: from.Seconds})
	case policy.LimitBucket:
		l = counter.NewBucket(name, limit.Bucket{Rate: limit.RateOf(*from.RPS), Burst: min(from.EffectiveBurst(), limit.MaxCount), Since: c.now})
		if from.Blocks() {
			l.Bucket.Burst = 0
		}
	case policy.LimitQuota:
		l = counter.NewQuota(name, limit.Quota{Count: *from.Count, Period: periods[from.Period]})
	case policy.LimitConcurrency:
		l = counter.NewConcurrency(name, limit.Concurrency{Max: *from.Concurrent})
	}
	l.Label, l.Shadow, l.PerRequest = label, c.settings.Shadow, from.CountsRequests()
	return l
}

// forSite is what a whole site may use of a limit that each of its callers has.
func (c *compiler) forSite(l *policy.Limit) *policy.Limit {
	callers, site := *c.settings.CallersPerSite, *l
	times := func(n, most int64) *int64 {
		if n > most/callers {
			return &most
		}
		return new(n * callers)
	}
	switch l.Kind() {
	case policy.LimitWindow:
		site.Count = times(*l.Count, limit.MaxCount)
	case policy.LimitBucket:
		site.RPS, site.Burst = new(*l.RPS*float64(callers)), times(l.EffectiveBurst(), limit.MaxCount)
	case policy.LimitQuota:
		site.Count = times(*l.Count, limit.MaxQuota)
	case policy.LimitConcurrency:
		site.Concurrent = times(*l.Concurrent, limit.MaxCount)
	}
	return &site
}

// inherit compares a new bucket with the one that it replaces. If their numbers are the same, it keeps the time at
// which they came into force. If the rate is lower, it notes that in c.slowest, for Counters.KeepBuckets.
func (c *compiler) inherit(l *counter.Limit, earlier ...*counter.Limit) *counter.Limit {
	for _, e := range earlier {
		if e == nil || e.State != l.State || l.Kind != counter.Bucket {
			continue
		}
		if e.Bucket.Rate == l.Bucket.Rate && e.Bucket.Burst == l.Bucket.Burst {
			l.Bucket.Since = e.Bucket.Since
		} else if rate := l.Bucket.Rate.PerSecond(); rate > 0 && rate < e.Bucket.Rate.PerSecond() && (c.slowest == 0 || rate < c.slowest) {
			c.slowest = rate
		}
	}
	return l
}
