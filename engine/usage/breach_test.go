package usage_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage/activity"
)

func TestBreachFilters(t *testing.T) {
	n := newNode(t, "2024-01-10 12:00:00")
	for i, id := range []identity.ID{ipv4(1), acme(), ipv4(2), ipv4(1), acme(), ipv4(1)} {
		n.AddBreach(engine.Breach{
			Time: n.now.Add(time.Duration(i) * 600 * time.Millisecond), Identity: id, Source: served(id, 1).Source, LimitName: "tier", Count: int64(i), Shadow: true,
		})
	}
	equal(t, "the first", must(n.Breaches(activity.BreachFilter{}, 1))[0].Breach,
		engine.Breach{Time: n.now, Identity: ipv4(1), Source: identity.IP, LimitName: "tier", Shadow: true})

	second := func(s int) time.Time { return n.now.Add(time.Duration(s) * time.Second) }
	for want, filter := range map[string]activity.BreachFilter{
		"012345": {},
		"543210": {NewestFirst: true},
		"035":    {Identities: []identity.ID{ipv4(1)}},
		"41":     {Source: new(identity.CIDR), NewestFirst: true},
		"234":    {From: second(1), End: second(3)},
		"432":    {From: second(1), End: second(3), NewestFirst: true},
		"":       {From: second(4)},
	} {
		got := ""
		for page := must(n.Breaches(filter, 2)); len(page) > 0; page = must(n.Breaches(filter, 2)) {
			for _, b := range page {
				got, filter.After = got+fmt.Sprint(b.Count), b.Position
			}
		}
		equal(t, "breaches", got, want)
	}
}

func TestOnlyTheNewestMillionBreachesStay(t *testing.T) {
	t.Parallel()
	n := newNode(t, "2024-01-10 12:00:00")
	n.AddBreach(engine.Breach{Time: n.now, Identity: acme()})
	for i := range int64(1_002_500) {
		n.AddBreach(engine.Breach{Time: n.now, Identity: ipv4(1), Count: i})
		if i%15_000 == 0 {
			n.ok(n.Flush(n.now))
		}
	}
	n.pass(0)
	oldest := must(n.Breaches(activity.BreachFilter{}, 2))
	equal(t, "the customer's", oldest[0].Identity, acme())
	equal(t, "the oldest of the flood", oldest[1].Count, 2500)
}
