package enginetest

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// The model keeps every admitted request, and works each limit out afresh from that list. It shares no code with
// the engine.

// request is one that the model has admitted.
type request struct {
	at          time.Time
	caller      string
	uses        []use
	first, cost int64
	ticket      string
	// settled is zero until it is. Its slots are held until then, or until it lapses.
	settled, lapses, expires time.Time
}

// use is one count of one limit.
type use struct {
	limit *modelLimit
	owner string
}

type modelLimit struct {
	name string
	size int64
	// used is the use at now by the requests that were charged to one owner.
	used                  func(now time.Time, charged []*request) int64
	perRequest, countOnly bool
}

type model struct {
	// charged goes by the limit's name and the owner, as state does.
	charged map[[2]string][]*request
}

func (m *model) used(now time.Time, u use) int64 {
	return u.limit.used(now, m.charged[[2]string{u.limit.name, u.owner}])
}

// admit charges a request to all its limits or to none.
func (m *model) admit(r *request) bool {
	for _, u := range r.uses {
		cost := r.cost
		if u.limit.perRequest {
			cost = 1
		}
		if !u.limit.countOnly && m.used(r.at, u)+cost > u.limit.size {
			return false
		}
	}
	for _, u := range r.uses {
		key := [2]string{u.limit.name, u.owner}
		m.charged[key] = append(m.charged[key], r)
	}
	return true
}

func quota(name string, count int64, perRequest bool, periodOf func(time.Time) string) *modelLimit {
	return &modelLimit{name: name, size: count, perRequest: perRequest, used: func(now time.Time, charged []*request) (sum int64) {
		period := periodOf(now)
		for _, r := range charged {
			if periodOf(r.at) != period {
				continue
			}
			if perRequest {
				sum++
			} else {
				sum += r.cost
			}
		}
		return sum
	}}
}

func dayOf(t time.Time) string   { return t.Format(time.DateOnly) }
func monthOf(t time.Time) string { return t.Format("2006-01") }
func weekOf(t time.Time) string  { return fmt.Sprint(t.ISOWeek()) }

// window counts in sixtieths of its length. What a settle adds counts from the settle.
func window(name string, count int64, length time.Duration) *modelLimit {
	tick := func(t time.Time) int64 { return t.UnixMilli() / (length / 60).Milliseconds() }
	return &modelLimit{name: name, size: count, used: func(now time.Time, charged []*request) (sum int64) {
		for _, r := range charged {
			if tick(now)-tick(r.at) <= 60 {
				sum += min(r.first, r.cost)
			}
			if r.cost > r.first && tick(now)-tick(r.settled) <= 60 {
				sum += r.cost - r.first
			}
		}
		return sum
	}}
}

// bucket plays every check and settle in order, in thousandths of a token. No two happen in the same millisecond.
func bucket(name string, perSecond, burst int64) *modelLimit {
	return &modelLimit{name: name, size: burst, used: func(now time.Time, charged []*request) int64 {
		changes := map[int64]int64{now.UnixMilli(): 0}
		for _, r := range charged {
			if changes[r.at.UnixMilli()] = r.first; r.cost != r.first {
				changes[r.settled.UnixMilli()] = r.cost - r.first
			}
		}
		var owed, last int64
		for _, at := range slices.Sorted(maps.Keys(changes)) {
			owed = max(max(owed-(at-last)*perSecond, 0)+changes[at]*1000, 0)
			last = at
		}
		return (owed + 999) / 1000
	}}
}

func concurrency(name string, slots int64) *modelLimit {
	return &modelLimit{name: name, size: slots, perRequest: true, used: func(now time.Time, charged []*request) (held int64) {
		for _, r := range charged {
			if r.settled.IsZero() && now.Before(r.lapses) {
				held++
			}
		}
		return held
	}}
}
