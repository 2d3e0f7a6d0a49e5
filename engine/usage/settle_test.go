package usage_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/enginetest/seeded"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/record"
)

// Three nodes check and settle around the end of a month, and their batches arrive in any order and twice.
func TestSettlesEqualAModel(t *testing.T) {
	for seed := range uint64(4) {
		n, random := newNode(t, "2024-01-31 23:30:00", "acme"), seeded.Rand(seed, 15)
		followers := []*follower{newFollower(), newFollower()}
		recorders := []*record.Recorder{n.Recorder, followers[0].Recorder, followers[1].Recorder}
		callers := []engine.Decision{served(acme(), 0), served(acme(), 0), served(identity.Publisher("p"), 0), served(ipv6("2001:db8:1:2::", 64), 0)}
		callers[0].Origin, callers[1].Origin, callers[3].Site = binding("office"), token("ci"), ipv6("2001:db8:1::", 48)

		model := map[string]int64{}
		count := func(s engine.Settlement, cost int64) {
			model[fmt.Sprint(usage.HourOf(s.CheckedAt), s.Identity)] += cost
			model[fmt.Sprint(usage.HourOf(s.CheckedAt), s.Site)] += cost
			if s.Identity == acme() && !s.Exempt {
				model[fmt.Sprint("slot ", usage.SlotOf(s.CheckedAt))] += cost
				model[fmt.Sprint(usage.DayOf(s.CheckedAt), s.Origin.ID)] += cost
				model[usage.MonthOf(s.CheckedAt).String()] += cost
			}
		}
		var open []engine.Settlement
		for step := range 600 {
			n.now = n.now.Add(6 * time.Second)
			d := callers[random.IntN(len(callers))]
			d.Cost, d.Exempt, d.Allowed = 1+random.Int64N(9), random.IntN(9) == 0, random.IntN(5) > 0
			recorders[random.IntN(3)].Record(n.now, []engine.Decision{d})
			s := engine.Settlement{CheckedAt: n.now, Identity: d.Identity, Site: d.Site, Source: d.Source, Origin: d.Origin, Exempt: d.Exempt, FirstCost: d.Cost}
			if count(s, d.Cost); d.Allowed {
				open = append(open, s)
			}
			if i := random.IntN(len(open) + 20); i < len(open) {
				s, open = open[i], slices.Delete(open, i, i+1)
				s.Cost = random.Int64N(2) * random.Int64N(30)
				recorders[random.IntN(3)].RecordSettle(n.now, s)
				count(s, s.Cost-s.FirstCost)
			}
			if step%40 == 39 {
				n.ok(errors.Join(followers[0].Flush(n.now), followers[1].Flush(n.now)))
				f := followers[random.IntN(2)]
				n.ok(n.Commit(must(usage.DecodeBatch(f.batches[random.IntN(len(f.batches))]))))
			}
			if step%170 == 0 {
				n.restart(0)
				recorders[0] = n.Recorder
			}
		}
		for _, data := range slices.Backward(slices.Concat(followers[0].batches, followers[1].batches)) {
			n.ok(n.Commit(must(usage.DecodeBatch(data))))
		}
		maps.DeleteFunc(model, func(key string, sum int64) bool { return sum == 0 || strings.HasSuffix(key, " ") })
		for _, when := range []string{"with some still in memory", "once closed"} {
			got := n.settledUsage()
			if when != "once closed" { // the final figure has yet to be revised
				got["2024-01"] = model["2024-01"]
			}
			if !maps.Equal(got, model) {
				t.Fatalf("seed %d, %s:\n got %v\nwant %v", seed, when, got, model)
			}
			n.pass(slot)
		}
	}
}

// settledUsage reads all usage into the keys of the model.
func (n *node) settledUsage() map[string]int64 {
	got := map[string]int64{}
	for _, s := range n.samples("acme") {
		got[fmt.Sprint("slot ", s.Slot)] = s.Requests
	}
	for _, o := range must(n.Breakdown("acme", 0, all)) {
		got[fmt.Sprint(o.Day, o.ID)] = o.Requests
	}
	for _, month := range must(n.Monthly(n.now.Add(slot), "acme", 0, all, all)) {
		got[month.Period.String()] = month.Requests
	}
	for hour := usage.HourOf(n.now) - 1; hour <= usage.HourOf(n.now); hour++ {
		for _, c := range must(n.Busiest(hour, nil, all)) {
			got[fmt.Sprint(hour, c.Identity)] = c.Requests
		}
	}
	return got
}
