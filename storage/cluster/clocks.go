package cluster

import (
	"slices"
	"time"
)

// clockTolerance is how far a node's clock may be off before the list of nodes calls it wrong. It is well above the
// error of the comparison, and well below the five minutes of a sample.
const clockTolerance = 30 * time.Second

// markWrongClocks compares each node's clock with the middle one of all the clocks, Redis's among them, so that the
// machine that differs from the rest is the one named. ahead is how far each node's clock is ahead of Redis's.
func markWrongClocks(nodes []Node, ahead []time.Duration) {
	clocks := []time.Duration{0}
	for i, node := range nodes {
		if node.Health != HealthSilent {
			clocks = append(clocks, ahead[i])
		}
	}
	slices.Sort(clocks)
	// Of two middle clocks, the one nearer to Redis's counts.
	middle, other := clocks[(len(clocks)-1)/2], clocks[len(clocks)/2]
	if other.Abs() < middle.Abs() {
		middle = other
	}
	for i := range nodes {
		offset := ahead[i] - middle
		nodes[i].ClockOffsetSeconds = int64(offset / time.Second)
		if offset.Abs() > clockTolerance && nodes[i].Health != HealthSilent {
			nodes[i].Health = HealthWrongClock
		}
	}
}
