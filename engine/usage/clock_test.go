package usage_test

import (
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/billing"
)

func TestAClockThatIsYearsAheadLosesNothing(t *testing.T) {
	const leap = 3 * 365 * day
	for name, move := range map[string]func(*node, time.Duration){"running": (*node).pass, "stopped": (*node).restart} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, "2024-01-30 12:00:00", "acme")
			n.send(served(acme(), 5))
			n.pass(0)
			move(n, leap)
			n.pass(3 * day)
			n.restart(3 * day)
			n.pass(0)
			equal(t, "samples and hourly counts", [2]int64{n.requests("acme"), n.hourly(acme())}, [2]int64{5, 5})
			equal(t, "warnings", strings.Count(n.log.String(), "date_leapt"), 1)

			move(n, -leap-6*day)
			n.pass(0)
			n.setTier("acme", "gold", policy.Evaluation)
			n.send(served(acme(), 2))
			n.pass(12 * time.Hour)
			n.restart(time.Hour)
			n.pass(day)
			january := n.months("acme")[0]
			equal(t, "January's requests and slots down", [2]int64{january.Requests, january.SlotsDown}, [2]int64{7, 11})
			equal(t, "January's terms", january.TierAndState, terms("gold", policy.Evaluation))
			equal(t, "the last finished month", *must(n.Finished("acme")).Month, january)
		})
	}
}

func TestAClockThatIsYearsBehindChangesNoFigure(t *testing.T) {
	n := newNode(t, "2024-01-30 12:00:00", "acme")
	n.send(served(acme(), 5))
	for range 20 {
		n.pass(5 * day)
	}
	sealed := n.months("acme")[0]
	n.restart(-1000 * day)
	n.pass(0)
	n.restart(1000 * day)
	n.pass(0)
	equal(t, "January", n.months("acme")[0], sealed)
}

func TestAClockThatIsBehindDoesNotPriceImportedHistoryAgain(t *testing.T) {
	n := newNode(t, "2024-02-10 12:00:00", "acme")
	must(n.Import(n.now, steady("acme", "2024-01-30 00:00:00", 288, 5), billing.ImportOptions{}))
	n.setTier("acme", "gold", policy.Evaluation)
	n.pass(day)
	january, events := n.months("acme")[0], n.events("acme")
	n.restart(-1000 * day)
	n.pass(0)
	n.restart(1000 * day)
	n.pass(0)
	equal(t, "January", n.months("acme")[0], january)
	equal(t, "events", n.events("acme"), events)
}

func TestRetentionGoesOnAWeekAfterALongStop(t *testing.T) {
	n := newNode(t, "2024-01-30 12:00:00", "acme")
	n.send(served(acme(), 5))
	n.pass(0)
	n.restart(200 * day)
	for _, want := range []int64{5, 0} {
		n.pass(0)
		equal(t, "samples and hourly counts", [2]int64{n.requests("acme"), n.hourly(acme())}, [2]int64{want, want})
		n.pass(7 * day)
	}
}

func TestUsageUnderAWrongClockMovesNoFigure(t *testing.T) {
	for name, wrong := range map[string]func(*node){
		"a follower is years behind": func(n *node) { n.fromFollower(n.now.Add(-3000 * day)) },
		"a follower is weeks behind": func(n *node) { n.fromFollower(n.now.Add(-15 * day)) },
		"the primary is years behind": func(n *node) {
			n.restart(-3000 * day)
			n.send(served(acme(), 1))
			equal(n.t, "months while it waits in memory", len(must(n.Monthly(n.now.Add(3000*day), "acme", 0, all, all))), 2)
			n.pass(0)
			n.restart(3000 * day)
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, "2024-01-30 00:02:00", "acme")
			n.sendSteady(3*288, 8)
			before, events := n.months("acme")[0], n.events("acme")
			wrong(n)
			n.pass(0)
			n.restart(0)
			months := n.months("acme")
			equal(t, "months", len(months), 2)
			equal(t, "January", months[0], before)
			equal(t, "events", n.events("acme"), events)
			equal(t, "warnings", strings.Count(n.log.String(), `"event":"usage_wrong_date","customer":"acme"`), 1)
		})
	}
}

// fromFollower delivers one request of acme's from a node whose clock shows some time.
func (n *node) fromFollower(when time.Time) {
	f := newFollower()
	f.Record(when, []engine.Decision{served(acme(), 1)})
	n.ok(f.Flush(when))
	n.ok(n.Commit(must(usage.DecodeBatch(f.batches[0]))))
}

func TestUsagePastRetentionDoesNotStartAnEarlierHistory(t *testing.T) {
	n := newNode(t, "2024-01-01 00:00:00", "acme")
	for range 30 {
		n.pass(6 * day)
	}
	n.sendSteady(288, 3)
	n.fromFollower(at("2024-01-15 00:00:00"))
	n.pass(0)
	equal(t, "months", len(n.months("acme")), 1)
	equal(t, "the log says so", strings.Contains(n.log.String(), `"event":"usage_too_late"`), true)
}

func TestACustomerCreatedUnderAClockThatWasAheadIsBilled(t *testing.T) {
	n := newNode(t, "2024-01-10 12:00:00")
	n.pass(0)
	n.pass(900 * day)
	n.setTier("acme", "silver", policy.Evaluation)
	n.pass(-900 * day)
	n.sendSteady(1, 1)
	equal(t, "requests", n.requests("acme"), 300)
	for range 3 {
		n.pass(day)
	}
	equal(t, "days", len(n.days("acme")), 4)
	equal(t, "the first is final", n.days("acme")[0].Final, true)
}
