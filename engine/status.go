package engine

import (
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/policy"
)

// LimitStatus is where a caller stands against one limit.
type LimitStatus struct {
	LimitName string        `json:"limit_name"`
	Limit     int64         `json:"limit"`
	Remaining int64         `json:"remaining"`
	Reset     int64         `json:"reset" doc:"Seconds until remaining next rises; for a quota, until its period ends"`
	Used      int64         `json:"used" doc:"Debt, or a quota that is not enforced, can take it past the limit"`
	Kind      string        `json:"kind" enum:"window,bucket,quota,concurrency"`
	Period    policy.Period `json:"period,omitempty" enum:"day,week,month" doc:"A quota's"`
	Unit      policy.Unit   `json:"unit" enum:"cost,requests"`
	Enforced  bool          `json:"enforced" doc:"False if it is counted but denies nothing: a shadow, or a quota of a customer in EVALUATION"`
	Shadow    bool          `json:"shadow"`
	OfSite    bool          `json:"site" doc:"A ceiling that the caller shares with the rest of its site"`
	// Fits says that the limit has room for the request that was asked about.
	Fits bool `json:"-"`
}

// statuses describes the peeked charges that keep picks, leaving out a valve and the limit that it has not switched on.
func statuses(charges []counter.Charge, keep func(*counter.Charge) bool) []LimitStatus {
	list := []LimitStatus{}
	for i := range charges {
		c := &charges[i]
		l := c.Limit
		if l.Kind == counter.Valve || c.Dormant || !keep(c) {
			continue
		}
		status := LimitStatus{
			LimitName: l.Name, Kind: l.Kind.String(), Limit: l.Size(), Used: c.Used, Remaining: c.Remaining, Reset: c.WaitSeconds(),
			Period: periodName(l), Unit: policy.UnitCost, Enforced: !l.Shadow && !l.CountOnly, Shadow: l.Shadow, OfSite: isCeiling(c),
			Fits: c.Fits,
		}
		if l.PerRequest {
			status.Unit = policy.UnitRequests
		}
		list = append(list, status)
	}
	return list
}

func always(*counter.Charge) bool  { return true }
func inUse(c *counter.Charge) bool { return c.Used > 0 }
