package limit

import "time"

const (
	// MaxQuota is the largest count of a quota.
	MaxQuota = 1_000_000_000_000_000
	// MaxTotal is where a quota's total stops growing. A double holds every number up to it.
	MaxTotal = 1 << 53
)

// Period divides wall-clock time into spans, in UTC. A positive Period is so many seconds, counted from the Unix epoch.
type Period int64

// The periods of the calendar. A week starts on Monday.
const (
	Day   Period = 24 * 3600
	Week  Period = -1
	Month Period = -2
)

// End is the first instant after the period that holds wall. Both are Unix times.
func (p Period) End(wall int64) int64 {
	const day = int64(Day) * Second
	switch p {
	case Month:
		year, month, _ := time.UnixMicro(wall).UTC().Date()
		return time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	case Week:
		const sinceMonday = 3 * day // the epoch is a Thursday
		return wall + 7*day - (wall+sinceMonday)%(7*day)
	default:
		length := int64(p) * Second
		return wall + length - wall%length
	}
}

// Quota admits at most Count in each Period. Its state is the period's total, so debt ends with the period.
type Quota struct {
	Count  int64 // 0 to MaxQuota
	Period Period
}

// Assess judges a cost against a total, in a period that has untilEnd left to run. With spend, a cost that fits is
// counted in the numbers.
func (q Quota) Assess(total, cost int64, spend bool, untilEnd int64) Outcome {
	outcome := Outcome{Fits: total+cost <= q.Count, Used: total, Wait: untilEnd}
	if spend && outcome.Fits {
		outcome.Used = AddTotal(total, cost)
	}
	if cost > q.Count {
		outcome.Wait = Never
	}
	outcome.Remaining = max(q.Count-outcome.Used, 0)
	return outcome
}

// AddTotal changes a total by at most MaxTotal either way, and keeps it from 0 to MaxTotal.
func AddTotal(total, change int64) int64 { return min(max(total+change, 0), MaxTotal) }
