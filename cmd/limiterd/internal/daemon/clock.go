//go:build !bench

package daemon

import "time"

// now is the daemon's only source of wall time.
func now() time.Time { return time.Now() }

// serveProbe does nothing outside the benchmarks' build: see probe.go.
func serveProbe(*host, *node) error { return nil }
