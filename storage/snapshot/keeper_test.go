package snapshot

import (
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/storage"
)

// node is an engine on a real database, and on a clock that the test moves.
type node struct {
	*testing.T
	*engine.Engine
	db     *storage.DB
	keeper *Keeper
	now    time.Time
}

func startNode(t *testing.T) *node {
	db, err := storage.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	n := &node{T: t, db: db, now: time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)}
	n.start(policy.Default())
	return n
}

// start drops what was not saved, as a kill does.
func (n *node) start(p *policy.Policy) {
	var err error
	if n.keeper, err = Open(n.db, 1000, func() time.Time { return n.now }); err != nil {
		n.Fatal(err)
	}
	n.Engine = engine.New(engine.Config{Policy: p, Counters: n.keeper, Clock: n.keeper.Clock})
}

func (n *node) save() {
	if err := n.keeper.Round(n.Context()); err != nil {
		n.Fatal(err)
	}
}

func (n *node) check(cost int64) engine.Decision {
	decisions := make([]engine.Decision, 1)
	n.Check(n.now, []engine.Request{{Evidence: identity.Evidence{Publisher: "p"}, Cost: cost, Settle: true}}, decisions)
	return decisions[0]
}

func TestATicketIsKnownAfterAKillAndCountsOnceAfterAStop(t *testing.T) {
	n := startNode(t)
	settles := func(want bool, ticket string) {
		t.Helper()
		if settled, err := n.Settle(n.now, ticket, 0); settled != want || err != nil {
			t.Errorf("settling gave %t and %v, want %t", settled, err, want)
		}
	}
	lost := n.check(1).Ticket
	n.start(n.Policy())
	settles(false, lost)

	kept := n.check(1).Ticket
	for _, first := range []bool{true, false} {
		n.save()
		n.start(n.Policy())
		settles(first, kept)
	}
}

func TestARestartDoesNotRefillABucketThatWasSlowed(t *testing.T) {
	n := startNode(t)
	n.check(100)
	draft := n.Policy().Edit()
	settings := *draft.Settings()
	settings.PublisherRPS = new(0.1)
	if _, err := draft.PutSettings(settings); err != nil {
		t.Fatal(err)
	}
	slowed, _ := draft.Finish()
	n.SetPolicy(n.now, slowed)
	n.save()
	n.now = n.now.Add(9 * time.Second)
	n.start(slowed)
	if n.save(); n.check(1).Allowed {
		t.Error("the bucket was refilled at its old rate")
	}
}
