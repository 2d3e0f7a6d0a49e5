package engine

import (
	"time"

	"github.com/limiterd/limiterd/engine/policy"
)

// PeriodEnd is when the day, week or month of a quota that holds an instant ends.
func PeriodEnd(period policy.Period, at time.Time) time.Time {
	return time.UnixMicro(periods[period].End(at.UnixMicro())).UTC()
}
