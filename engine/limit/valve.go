package limit

const (
	// ValveDepth is how long a valve takes to refill: it holds five seconds of its threshold.
	ValveDepth = 5 * Second
	// ValveHold is how long a valve stays tripped after the last request that overran it.
	ValveHold = 60 * Second
)

// Valve watches all the traffic that a customer offers, and denies none of it. Each request drains a
// bucket that refills at Threshold; one that costs more than is left trips the valve.
type Valve struct {
	Threshold Rate
}

// ValveState is a valve's state. The zero ValveState is a closed valve with a full bucket.
type ValveState struct {
	At        int64
	Drained   uint64 // grains missing from the bucket
	Until     int64  // tripped before this instant
	Threshold Rate   // the rate that Drained is counted in
}

// Offer judges a cost: it fits unless it overruns the bucket. With spend it drains the bucket, and may trip the valve.
func (v Valve) Offer(p *ValveState, cost int64, spend bool, now int64) Outcome {
	now = max(now, p.At)
	depth, token := uint64(v.Threshold.Tokens)*ValveDepth, v.Threshold.grainsPerToken()
	drained := p.Drained - min(p.Drained, uint64(min(now-p.At, ValveDepth))*uint64(p.Threshold.Tokens))
	if p.Threshold != v.Threshold {
		drained = v.Threshold.regrain(drained, p.Threshold, depth)
	}
	outcome := Outcome{Remaining: int64((depth - drained) / token)}
	outcome.Fits = cost <= outcome.Remaining
	if spend {
		p.At, p.Threshold = now, v.Threshold
		if outcome.Fits {
			p.Drained = drained + uint64(cost)*token
			outcome.Remaining -= cost
		} else {
			outcome.Remaining, outcome.Tripped = 0, p.Until <= now
			p.Drained, p.Until = depth, now+ValveHold
		}
	}
	outcome.Wait = max(p.Until-now, 0)
	return outcome
}

// Holds says whether a cost fits in the valve's bucket when that is full.
func (v Valve) Holds(cost int64) bool {
	return uint64(cost) <= uint64(v.Threshold.Tokens)*ValveDepth/v.Threshold.grainsPerToken()
}

// Idle says whether the state has come back to the zero ValveState by now.
func (p *ValveState) Idle(now int64) bool {
	return now >= p.Until && now >= p.At+ValveDepth
}
