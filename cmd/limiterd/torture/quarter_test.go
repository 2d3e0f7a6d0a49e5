package torture

import (
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// quarter is two nodes whose clocks a test moves together, and the traffic that the customer acme has sent them.
type quarter struct {
	t                 *testing.T
	primary, follower *clocked
	sent              int64
}

func (q *quarter) moveTo(at time.Time) {
	by := at.Sub(q.primary.now())
	q.primary.stepClock(by)
	q.follower.stepClock(by)
}

// live sends a rate, over both nodes, in enough of a day's slots to make it the p95 of the day and of the month.
func (q *quarter) live(day time.Time, rps int) {
	for slot := range 16 {
		q.moveTo(day.Add(12*time.Hour + time.Duration(slot)*5*time.Minute))
		for _, node := range []*clocked{q.primary, q.follower} {
			node.Check(fmt.Sprintf(`{"ip":"198.51.100.1","cost":%d}`, rps*150))
		}
		q.sent += int64(rps * 300)
	}
}

// awaitStored waits until no kill could lose any of the traffic.
func (q *quarter) awaitStored() {
	rig.Eventually(q.t, "all traffic to reach the primary", func() bool { return requestsIn(samplesOf(q.primary.Daemon, "acme")) == q.sent })
	awaitRun(q.t, q.primary.Daemon, "usage_flush")
}

func (q *quarter) awaitEvents(what string, n int) []rig.Event {
	rig.Eventually(q.t, what, func() bool { return len(q.primary.Events("type="+what)) >= n })
	return q.primary.Events("type=" + what)
}

func (q *quarter) awaitFollower(field string) {
	rig.Eventually(q.t, "the follower to have "+field, func() bool { return strings.Contains(q.follower.Admin("GET", "/customers/acme", nil).Body, field) })
}

func TestAQuarterOnTwoNodesWithKills(t *testing.T) {
	t.Parallel()
	mailbox, redis := rig.NewMailbox(t), rig.FreeAddress(t)
	mailbox.Start()
	rig.Spawn(t, "redis-server", "--bind", "127.0.0.1", "--port", fmt.Sprint(netip.MustParseAddrPort(redis).Port()), "--save", "").AwaitPort(redis)
	shared := append([]string{"--redis", "redis://" + redis, "--redis-timeout", "30s"}, mailbox.Args...)
	q := &quarter{t: t, primary: startAt(t, "2026-01-01T00:10:00Z", rig.Config{Args: shared})}
	d := q.primary
	d.Admin("POST", "/policy/apply", `
settings:
  safety_valve_rps: null
  sample_retention_days: 120
  currency: EUR
  auto_enforce: {days_above: 2, grace_days: 3}
  mail_events: [customer.above_tier, customer.enforcement_scheduled, customer.state_changed, month.closed]
tiers: [{id: small, name: Small, rps: 5, price: "100.00"}, {id: large, name: Large, rps: 50, burst: 5000, price: "400.00"}]
customers: [{id: acme, name: Acme, tier: small, emails: [ops@acme.example]}]
bindings: [{cidr: 198.51.100.0/24, customer: acme}]`).Want(200)
	q.follower = startAt(t, "2026-01-01T00:10:00Z", rig.Config{Args: append(shared, "--follower")})
	q.awaitFollower(`"small"`)
	// It refuses each event once, so that each is repeated.
	receiver := rig.NewReceiver(d.Daemon, func(attempt int) int { return map[bool]int{true: 503, false: 200}[attempt == 1] })
	day := func(month time.Month, n int) time.Time { return time.Date(2026, month, n, 0, 0, 0, 0, time.UTC) }
	liveThrough := func(month time.Month, first, last, rps int) {
		for n := first; n <= last; n++ {
			q.live(day(month, n), rps)
		}
		q.awaitStored()
	}
	killAndRestart := func(node *clocked) {
		node.Kill()
		node.Restart()
	}

	liveThrough(time.January, 1, 31, 2)
	liveThrough(time.February, 1, 1, 10) // it grows past its tier
	killAndRestart(q.follower)
	liveThrough(time.February, 2, 2, 10)
	q.moveTo(day(time.February, 3).Add(10 * time.Minute))
	announced := q.awaitEvents("customer.enforcement_scheduled", 1)[0].Data["enforce_at"].(string)
	killAndRestart(d)
	liveThrough(time.February, 3, 3, 10)
	liveThrough(time.February, 4, 5, 10)
	wantJSON(t, "the day before", d.Admin("GET", "/customers/acme", nil), `{"state":"EVALUATION"}`)
	q.moveTo(day(time.February, 6).Add(time.Hour))
	if enforced := q.awaitEvents("customer.state_changed", 1)[0]; enforced.Time[:10] != "2026-02-06" || announced[:10] != "2026-02-06" {
		t.Errorf("announced for %s, and enforced at %s", announced, enforced.Time)
	}
	q.awaitFollower(`"ENFORCEMENT"`)
	q.follower.Check(`{"ip":"198.51.100.1","cost":26}`).Want(429)
	q.sent += 26
	d.Admin("PATCH", "/customers/acme", `{"tier":"large"}`).Want(200)
	q.awaitFollower(`"large"`)
	liveThrough(time.February, 6, 28, 10)
	killAndRestart(d)
	liveThrough(time.March, 1, 31, 10)
	q.moveTo(day(time.April, 1).Add(time.Hour))
	q.awaitEvents("month.closed", 3)

	const reason = "A load test of ours, not theirs"
	disputed := joined(16, "\n", func(slot int) string {
		return fmt.Sprintf("acme,%s,300", slotAfter(day(time.February, 2).Add(12*time.Hour), slot))
	})
	d.Admin("POST", "/usage/import?replace=true&reason="+strings.ReplaceAll(reason, " ", "+"), disputed).Want(200)
	killAndRestart(d)
	revisions := d.Admin("GET", "/customers/acme/p95/revisions?period=2026-02-02", nil).Want(200).Items()
	if last := revisions[len(revisions)-1]; last["reason"] != reason || last["p95_rps"] != 1.0 || revisions[len(revisions)-2]["p95_rps"] != 10.0 {
		t.Errorf("the disputed day's revisions: %v", revisions)
	}
	wantJSON(t, "the months", d.Admin("GET", "/customers/acme/p95/monthly?to=2026-04", nil),
		`{"items":[{"p95_rps":2,"price":"100.00"},{"p95_offered_rps":10,"price":"400.00"},{"p95_offered_rps":10,"currency":"EUR"}]}`)

	events, counts := d.Events(""), map[string]int{}
	for _, e := range events {
		counts[e.Type]++
	}
	delete(counts, "p95.revised") // the follower's usage may arrive after a day has closed
	if want := map[string]int{"customer.above_tier": 1, "customer.enforcement_scheduled": 1, "customer.state_changed": 1, "month.closed": 3}; !maps.Equal(counts, want) {
		t.Errorf("the events are %v", counts)
	}
	arrived := map[string]bool{}
	rig.Eventually(t, "every event and mail to arrive", func() bool {
		q.moveTo(d.now().Add(time.Minute)) // the retries need not be waited for
		for _, e := range receiver.Accepted() {
			arrived["webhook "+e.ID] = true
		}
		for _, mail := range mailbox.Mails() {
			arrived["mail "+strings.Split(mail.MessageID, ".")[0]] = true
		}
		return len(arrived) >= len(events)+6
	})
	for _, e := range events {
		if !arrived["webhook "+e.ID] || arrived["mail "+e.ID] != (e.Type != "p95.revised") {
			t.Errorf("%+v did not arrive, or was mailed when it should not be", e)
		}
	}
	if len(arrived) != len(events)+6 {
		t.Errorf("%d ids arrived for %d events and 6 mails", len(arrived), len(events))
	}
}
