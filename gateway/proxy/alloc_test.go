//go:build !race

package proxy

import "testing"

// The race detector makes sync.Pool drop what it is given.
func TestForwardingAllocatesNothing(t *testing.T) {
	if n := testing.AllocsPerRun(500, roundTrips(t)); n > 0 {
		t.Errorf("%v allocations a request", n)
	}
}
