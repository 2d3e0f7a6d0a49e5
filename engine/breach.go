package engine

import (
	"net/netip"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
)

// Breach stands for Count denials of one identity by one limit.
type Breach struct {
	Time      time.Time
	Identity  identity.ID
	Source    identity.Source
	LimitName string
	Count     int64
	// Shadow says that the requests were served, and that a shadow limit would have denied them.
	Shadow bool
	// Addr is where the latest of them came from, if that is known.
	Addr netip.Addr
}
