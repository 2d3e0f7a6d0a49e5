package admin

import (
	"slices"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/telemetry"
)

// trafficRun drives a Traffic on a clock of its own, which starts on a whole hour.
type trafficRun struct {
	*Traffic
	counted telemetry.Totals
	now     time.Time
}

func newTrafficRun() *trafficRun {
	run := &trafficRun{now: time.Date(2026, 2, 20, 14, 0, 0, 0, time.UTC)}
	run.counted.BySource[identity.IP].Allowed = 1000 // from before, and so in no step
	run.Traffic = NewTraffic(run.now, func() telemetry.Totals { return run.counted })
	return run
}

// pass lets time go by, with the same decisions in each tick.
func (run *trafficRun) pass(span time.Duration, each telemetry.Outcomes, untrusted uint64) {
	for range span / TrafficTick {
		run.counted.AddGrowth(telemetry.Totals{}, telemetry.Totals{BySource: [4]telemetry.Outcomes{identity.IP: each}, UntrustedForward: untrusted})
		run.now = run.now.Add(TrafficTick)
		run.Sample(run.now.Add(3 * time.Millisecond))
	}
}

func TestTrafficCountsEachDecisionInItsStep(t *testing.T) {
	run := newTrafficRun()
	run.pass(time.Minute, telemetry.Outcomes{Allowed: 3, Shadowed: 1, Denied: 2}, 0)

	fine := run.report(5 * time.Minute)
	want := slices.Concat(make([]uint64, 120), slices.Repeat([]uint64{4}, 30))
	if got := fine.Sources[identity.IP].Allowed; !slices.Equal(got, want) || fine.Times[149] != run.now.Unix() {
		t.Errorf("allowed %v, ending at %d", got, fine.Times[149])
	}
	if fine.Shadowed != 30 || fine.Decisions != 1180 || slices.Max(fine.Sources[identity.CIDR].Allowed) != 0 {
		t.Errorf("got %+v", fine)
	}
	hour := run.report(time.Hour)
	if got := hour.Sources[identity.IP].Denied[147:]; hour.StepSeconds != 24 || !slices.Equal(got, []uint64{0, 24, 24}) {
		t.Errorf("steps of %d s end with %v", hour.StepSeconds, got)
	}
}

func TestTrafficOfAnEarlierTurnOfTheRingIsNotShown(t *testing.T) {
	run := newTrafficRun()
	run.pass(2*time.Hour, telemetry.Outcomes{Allowed: 1}, 0)
	if got := run.report(time.Hour).Sources[identity.IP].Allowed; slices.Min(got) != 12 || slices.Max(got) != 12 {
		t.Errorf("a steady hour is %v", got)
	}
	run.Sample(run.now.Add(3 * time.Hour)) // the machine slept
	if got := run.report(time.Hour).Sources[identity.IP].Allowed; slices.Max(got) != 0 {
		t.Errorf("an idle hour is %v", got)
	}
}

func TestTheWarningNeedsManyUntrustedForwardsAndEnds(t *testing.T) {
	for _, c := range []struct {
		all, untrusted uint64
		warn           bool
	}{{19, 19, false}, {20, 20, true}, {101, 20, false}, {100, 20, true}} {
		run := newTrafficRun()
		run.pass(TrafficTick, telemetry.Outcomes{Allowed: c.all}, c.untrusted)
		if got := run.report(time.Minute).UntrustedForwarding; got != (untrustedForwarding{c.untrusted, c.all, c.warn}) {
			t.Errorf("%+v: got %+v", c, got)
		}
		run.pass(5*time.Minute, telemetry.Outcomes{}, 0)
		if run.report(time.Hour).UntrustedForwarding.Warn {
			t.Errorf("%+v: the warning outlasts its cause", c)
		}
	}
}
