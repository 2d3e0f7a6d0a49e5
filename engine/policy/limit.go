package policy

import (
	"math"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/engine/limit"
)

// Limit is one limit of a rule or a tier. The fields that are set say which kind it is.
type Limit struct {
	Count      *int64   `json:"count,omitempty" doc:"Of a window or a quota; 0 blocks"`
	Seconds    int64    `json:"seconds,omitempty" doc:"Length of a rolling window; a block needs none"`
	RPS        *float64 `json:"rps,omitempty" doc:"Refill rate of a bucket; may be fractional"`
	Burst      *int64   `json:"burst,omitempty" doc:"Size of a bucket; when unset, five times rps, rounded up"`
	Period     Period   `json:"period,omitempty" enum:"day,week,month" doc:"A quota starts afresh with each such period in UTC; a week starts on Monday"`
	Concurrent *int64   `json:"concurrent,omitempty" doc:"Requests that may be admitted and not yet settled"`
	Unit       Unit     `json:"unit,omitempty" enum:"cost,requests" doc:"What is counted; cost unless given. A concurrency limit takes none"`
	Per        []string `json:"per,omitempty" doc:"In a rule, who shares one count: caller (the default), ip, all, key:NAME, header:NAME or param:NAME"`
}

// LimitKind names the algorithm of a limit.
type LimitKind string

// The kinds of limit.
const (
	LimitWindow      LimitKind = "window"
	LimitBucket      LimitKind = "bucket"
	LimitQuota       LimitKind = "quota"
	LimitConcurrency LimitKind = "concurrency"
)

// Period is the calendar period of a quota, in UTC.
type Period string

// The periods of a quota. A week starts on Monday.
const (
	Day   Period = "day"
	Week  Period = "week"
	Month Period = "month"
)

// Unit says what a limit counts. The empty unit is UnitCost.
type Unit string

// A limit adds up the costs of requests, or counts each request as 1.
const (
	UnitCost     Unit = "cost"
	UnitRequests Unit = "requests"
)

// blockSeconds is the window of a block that gives none.
const blockSeconds = 3600

// Window returns a rolling window. A count of 0 blocks.
func Window(count, seconds int64) *Limit { return &Limit{Count: &count, Seconds: seconds} }

// Kind returns the kind of a valid limit.
func (l *Limit) Kind() LimitKind {
	switch {
	case l.Concurrent != nil:
		return LimitConcurrency
	case l.RPS != nil || l.Burst != nil:
		return LimitBucket
	case l.Period != "":
		return LimitQuota
	}
	return LimitWindow
}

// fields lists the JSON fields that make a limit of this kind.
func (k LimitKind) fields() []string {
	switch k {
	case LimitConcurrency:
		return []string{"concurrent"}
	case LimitBucket:
		return []string{"rps", "burst"}
	case LimitQuota:
		return []string{"count", "period"}
	default:
		return []string{"count", "seconds"}
	}
}

// Takes reports whether a field, given by its name in JSON, may be set on a limit of this kind.
func (l *Limit) Takes(field string) bool {
	return slices.Contains(l.Kind().fields(), field) || field == "per" || field == "unit" && l.Concurrent == nil
}

// EffectiveBurst is a bucket's burst, or five seconds of its rate, rounded up, if none is set.
func (l *Limit) EffectiveBurst() int64 {
	switch {
	case l.Burst != nil:
		return *l.Burst
	case l.RPS != nil:
		return int64(math.Ceil(5 * *l.RPS))
	}
	return 0
}

// CountsRequests reports whether each request counts as 1, whatever it costs.
func (l *Limit) CountsRequests() bool { return l.Unit == UnitRequests || l.Concurrent != nil }

// Blocks reports whether the limit admits nothing.
func (l *Limit) Blocks() bool {
	return isZero(l.Count) || isZero(l.Concurrent) || isZero(l.RPS) || isZero(l.Burst)
}

func isZero[N int64 | float64](n *N) bool { return n != nil && *n == 0 }

// beforePatch forgets the numbers of the old kind when a patch gives those of another.
func (l *Limit) beforePatch(patch Fields) {
	own := l.Kind().fields()
	if !slices.ContainsFunc([]string{"count", "seconds", "rps", "burst", "period", "concurrent"},
		func(field string) bool { return patch.sets(field) && !slices.Contains(own, field) }) {
		return
	}
	kept := Limit{Per: l.Per}
	if !patch.sets("concurrent") {
		kept.Unit = l.Unit
	}
	if patch.sets("seconds") || patch.sets("period") {
		kept.Count = l.Count
	}
	*l = kept
}

// limit checks the limit that stands at field, apart from its per, and returns a copy in canonical form.
func (v *validation) limit(field string, l Limit) *Limit {
	kind := l.Kind()
	v.oneKind(field, &l)
	switch kind {
	case LimitWindow:
		if isZero(l.Count) && l.Seconds == 0 {
			l.Seconds = blockSeconds
		}
		required(v, field+".count", l.Count)
		between(v, field+".count", l.Count, 0, limit.MaxCount)
		if l.Count != nil && l.Seconds == 0 {
			v.fail(field+".seconds", "must be from 1 to %d; for a calendar quota, give period instead", limit.MaxWindowSeconds)
		} else if l.Seconds != 0 {
			between(v, field+".seconds", &l.Seconds, 1, limit.MaxWindowSeconds)
		}
	case LimitBucket:
		required(v, field+".rps", l.RPS)
		v.rate(field+".rps", l.RPS)
		between(v, field+".burst", l.Burst, 0, limit.MaxCount)
	case LimitQuota:
		required(v, field+".count", l.Count)
		between(v, field+".count", l.Count, 0, limit.MaxQuota)
		oneOf(v, field+".period", l.Period, Day, Week, Month)
	case LimitConcurrency:
		between(v, field+".concurrent", l.Concurrent, 0, limit.MaxCount)
	}
	switch {
	case l.Unit == "":
	case kind == LimitConcurrency:
		v.fail(field+".unit", "cannot be given with concurrent, which always counts requests")
	default:
		oneOf(v, field+".unit", l.Unit, UnitCost, UnitRequests)
	}
	if len(l.Per) == 0 {
		l.Per = nil
	}
	return &l
}

// oneKind refuses the fields that belong to another kind of limit.
func (v *validation) oneKind(field string, l *Limit) {
	own := l.Kind().fields()
	refuse := func(name string, given bool) {
		if given && !slices.Contains(own, name) {
			v.fail(field+"."+name, "does not belong to a %s limit (%s); a limit has count and seconds, rps and burst, count and period, or concurrent",
				l.Kind(), strings.Join(own, " and "))
		}
	}
	refuse("count", l.Count != nil)
	refuse("seconds", l.Seconds != 0)
	refuse("rps", l.RPS != nil)
	refuse("burst", l.Burst != nil)
	refuse("period", l.Period != "")
}
