package limit

import "slices"

const (
	ticksPerWindow = 60
	// MaxHits is the most ticks that a window remembers at once.
	MaxHits = ticksPerWindow + 1
	// MaxWindowSeconds is the longest window: 366 days.
	MaxWindowSeconds = 366 * 24 * 3600
)

// Window admits at most Count in any span of Seconds. It counts in ticks, sixtieths of its length, and
// forgets a tick only when all of it is a whole window old: late by up to a tick, and never early.
type Window struct {
	Count   int64 // 0 to MaxCount
	Seconds int64 // 1 to MaxWindowSeconds
}

// Hit is what was admitted in one tick. Lists of hits run from the oldest.
type Hit struct {
	Tick  uint32 // wraps round; only differences matter
	Count uint32
}

// Tick numbers the tick that holds now.
func (w Window) Tick(now int64) int64 {
	return now * ticksPerWindow / (w.Seconds * Second)
}

// Forget drops the hits that have left the window by tick, and takes them off used, the sum of hits.
func Forget(hits []Hit, used, tick int64) (live []Hit, stillUsed int64) {
	for len(hits) > 0 && age(hits[0], tick) > ticksPerWindow {
		used -= int64(hits[0].Count)
		hits = hits[1:]
	}
	return hits, used
}

// Assess judges a cost against what Forget left. With spend, a cost that fits is counted in the numbers.
func (w Window) Assess(live []Hit, used, cost int64, spend bool, now, tick int64) Outcome {
	left := w.Count - used
	if cost > left {
		return Outcome{Used: used, Remaining: max(left, 0), Wait: w.waitToFree(live, cost-left, now, tick)}
	}
	outcome := Outcome{Fits: true, Used: used, Remaining: left}
	if spend {
		outcome.Used, outcome.Remaining = used+cost, left-cost
	}
	if len(live) > 0 {
		outcome.Wait = w.forgottenAt(tick-age(live[0], tick)) - now
	} else if spend {
		outcome.Wait = w.forgottenAt(tick) - now
	}
	return outcome
}

// Add counts an amount in tick, which is not before the newest hit.
func Add(hits []Hit, amount, tick int64) []Hit {
	if len(hits) == 0 || hits[len(hits)-1].Tick != uint32(tick) {
		hits = append(hits, Hit{Tick: uint32(tick)})
	}
	hits[len(hits)-1].Count += uint32(amount)
	return hits
}

// Refund takes up to an amount off the hit of one tick, if that is still there.
func Refund(hits []Hit, amount, tick int64) []Hit {
	i := slices.IndexFunc(hits, func(hit Hit) bool { return hit.Tick == uint32(tick) })
	switch {
	case i < 0:
		return hits
	case amount >= int64(hits[i].Count):
		return slices.Delete(hits, i, i+1)
	}
	hits[i].Count -= uint32(amount)
	return hits
}

// Sum adds up hits.
func Sum(hits []Hit) (used int64) {
	for _, hit := range hits {
		used += int64(hit.Count)
	}
	return used
}

func (w Window) waitToFree(live []Hit, amount, now, tick int64) int64 {
	for _, hit := range live {
		if amount -= int64(hit.Count); amount <= 0 {
			return w.forgottenAt(tick-age(hit, tick)) - now
		}
	}
	return Never
}

func (w Window) forgottenAt(tick int64) int64 {
	return ((tick+MaxHits)*w.Seconds*Second + ticksPerWindow - 1) / ticksPerWindow
}

func age(hit Hit, tick int64) int64 {
	return int64(uint32(tick) - hit.Tick)
}
