package torture

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

func TestAStepOfTheClockNeitherRefillsNorLocksOut(t *testing.T) {
	t.Parallel()
	d := startAt(t, "2026-02-28T23:20:00Z", rig.Config{})
	d.Admin("POST", "/tiers", `{"name":"slow","rps":0.001,"burst":5}`).Want(201)
	d.Admin("POST", "/customers", `{"name":"acme","tier":"slow","state":"ENFORCEMENT"}`).Want(201)
	d.Admin("POST", "/bindings", `{"cidr":"198.51.100.1","customer":"acme"}`).Want(201)
	d.Admin("PATCH", "/settings", `{"publisher_burst":1}`).Want(200)
	d.Check(`{"ip":"198.51.100.1","cost":5}`).Want(200)
	d.Check(`{"ip":"203.0.113.7","cost":3600}`).Want(200)
	offered := int64(5)

	wantLimitsUnmoved := func(when string) {
		t.Helper()
		// Ten minutes are allowed for the test itself.
		for ip, wait := range map[string]float64{"198.51.100.1": 1000, "203.0.113.7": 3660} {
			if got := d.Check(`{"ip":"` + ip + `"}`).Want(429).Object()["retry_after"].(float64); got > wait || got < wait-600 {
				t.Errorf("%s, %s must wait %.0f s, want a little under %.0f", when, ip, got, wait)
			}
		}
		offered++
		for range 2 {
			rig.Eventually(t, "a bucket of 20 a second to refill "+when, func() bool { return d.Check(`{"publisher":"p"}`).Status == 200 })
		}
	}
	// The first step ends the day and the month, and the second goes back into them.
	for i, step := range []time.Duration{time.Hour, -time.Hour, -time.Hour, time.Hour} {
		d.stepClock(step)
		wantLimitsUnmoved(fmt.Sprint("after step ", i))
		if i == 0 {
			rig.Eventually(t, "the month to be closed", func() bool { return wantFiguresOf(t, d.Daemon, "acme", samplesOf(d.Daemon, "acme")) == 2 })
		}
		d.Restart()
		wantLimitsUnmoved(fmt.Sprint("after step ", i, " and a restart"))
	}
	d.Stop()
	d.stepClock(-time.Hour)
	d.Restart()
	wantLimitsUnmoved("after a step back while it was stopped")

	d.stepClock(3 * time.Hour)
	awaitRun(t, d.Daemon, "usage_flush") // a figure is revised once its late samples are stored
	awaitRun(t, d.Daemon, "p95")
	all := samplesOf(d.Daemon, "acme")
	if inSamples, inHours := requestsIn(all), requestsIn(hoursOf(d.Daemon, "customer:acme")); inSamples != offered || inHours != offered {
		t.Errorf("of %d requests, the samples have %d and the hourly counts %d", offered, inSamples, inHours)
	}
	if final := wantFiguresOf(t, d.Daemon, "acme", all); final != 2 {
		t.Errorf("%d figures are final, want the day and the month", final)
	}
}

// Lord Howe Island is 10:30 or 11 hours ahead, and puts its clocks back half an hour at 15:00 UTC on this day.
func TestATimeZoneChangesNothing(t *testing.T) {
	t.Parallel()
	const zone = "Australia/Lord_Howe"
	if _, err := time.LoadLocation(zone); err != nil {
		t.Skip(err)
	}
	d := startAt(t, "2026-04-04T14:40:00Z", rig.Config{Env: []string{"TZ=" + zone}})
	d.Admin("POST", "/customers", `{"name":"acme"}`).Want(201)
	d.Admin("POST", "/bindings", `{"cidr":"198.51.100.1","customer":"acme"}`).Want(201)
	d.Admin("POST", "/usage/import", "acme,2026-04-04 01:45,7\n").Want(200)
	for range 2 { // at 01:40 by the island's clocks, both times
		d.Check(`{"ip":"198.51.100.1"}`).Want(200)
		d.Check(`{"ip":"203.0.113.7","cost":5000}`).Want(429)
		d.stepClock(30 * time.Minute)
	}
	var times []string
	all := samplesOf(d.Daemon, "acme")
	for _, s := range all {
		times = append(times, s.Time)
	}
	if want := []string{"2026-04-04T01:45:00Z", "2026-04-04T14:40:00Z", "2026-04-04T15:10:00Z"}; !slices.Equal(times, want) {
		t.Errorf("samples at %v, want %v", times, want)
	}
	d.stepClock(9 * time.Hour)
	rig.Eventually(t, "the day to be closed", func() bool { return wantFiguresOf(t, d.Daemon, "acme", all) == 1 })
	if day := records(d.Daemon, "/customers/acme/p95/daily?from=2026-04-04")[0]; day.Slots != 288 || day.Requests != 9 {
		t.Errorf("the day is %+v", day)
	}

	d.Admin("POST", "/tokens", `{"publisher":"p","expires":"2099-01-01T11:00:00+11:00"}`).Want(201)
	d.Admin("POST", "/admins", `{"name":"ann","password":"correct horse battery","role":"admin"}`).Want(201)
	d.Admin("GET", "/backup", nil).Want(200)
	shown := d.Log()
	for _, path := range []string{"/status", "/overview", "/audit", "/admins", "/tokens", "/breaches", "/identities?identity=customer:acme", "/customers/acme/usage?format=csv"} {
		shown += d.Admin("GET", path, nil).Want(200).Body
	}
	for _, offset := range []string{"+10:30", "+11:00"} {
		if before, _, found := strings.Cut(shown, offset); found {
			t.Errorf("a local time is shown: %s%s", before[max(0, len(before)-200):], offset)
		}
	}
}
