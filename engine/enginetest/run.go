// Package enginetest holds engines on any store of limit state against a naive model.
package enginetest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/enginetest/seeded"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/record"
)

// Store is the limit state of one node or several, which starts empty. It must go by the times that it is given,
// which are Unix times, and must show every change to all nodes at once.
type Store struct {
	Nodes []counter.Counters
	// Restart stops a node cleanly, and gives its counters after the start.
	Restart func(now int64, node int) counter.Counters
}

type run struct {
	testing.TB
	where    string
	random   *rand.Rand
	now      time.Time
	policy   *policy.Policy
	engines  []*engine.Engine
	recorder *record.Recorder

	limits
	model
	admitted []*request
	samples  map[sampleKey]usage.Sample
}

type sampleKey struct {
	customer string
	slot     usage.Slot
}

// Run makes so many random checks, settles, repeats, renewals and restarts, on a clock that often stops just short
// of the end of a slot, a day or a month. Every verdict, every limit's use and the samples must equal the model's.
func Run(t testing.TB, seed uint64, steps int, store Store) {
	r := &run{
		TB: t, random: seeded.Rand(seed, 15), now: time.Date(2027, 1, 30, 23, 58, 0, 0, time.UTC),
		policy: testPolicy(t), recorder: record.NewRecorder(1000),
		limits: newLimits(), model: model{charged: map[[2]string][]*request{}}, samples: map[sampleKey]usage.Sample{},
	}
	for _, node := range store.Nodes {
		r.engines = append(r.engines, r.start(node))
	}
	for step := range steps {
		r.where = fmt.Sprintf("seed %d, step %d", seed, step)
		r.passTime()
		node := r.random.IntN(len(r.engines))
		switch n := r.random.IntN(200); {
		case n == 0:
			r.engines[node] = r.start(store.Restart(r.now.UnixMicro(), node))
		case n < 110 || len(r.admitted) == 0:
			r.check(r.engines[node])
		case n < 125:
			r.renew(r.engines[node], r.recentRequest())
		default:
			r.settle(r.engines[node], r.recentRequest())
		}
	}
	r.compareSamples()
}

func (r *run) start(counters counter.Counters) *engine.Engine {
	return engine.New(engine.Config{Policy: r.policy, Counters: counters, Recorders: []engine.Recorder{r.recorder}})
}

func (r *run) passTime() {
	var end time.Time
	switch n := r.random.IntN(400); {
	case n == 0:
		end = time.Date(r.now.Year(), r.now.Month()+1, 1, 0, 0, 0, 0, time.UTC)
	case n < 4:
		end = r.now.Truncate(24 * time.Hour).Add(24 * time.Hour)
	case n < 16:
		end = r.now.Truncate(5 * time.Minute).Add(5 * time.Minute)
	}
	if short := end.Add(-6 * time.Second); short.After(r.now) {
		r.now = short
	}
	r.now = r.now.Add(time.Duration(1+r.random.IntN(2500)) * time.Millisecond)
}

func (r *run) recentRequest() *request {
	return r.admitted[len(r.admitted)-1-r.random.IntN(min(len(r.admitted), 1+r.random.IntN(8)))]
}

func (r *run) check(e *engine.Engine) {
	asked, caller, uses := r.draw(r.random)
	for _, status := range e.Explain(r.now, asked).Limits {
		u := uses[slices.IndexFunc(uses, func(u use) bool { return u.limit.name == status.LimitName })]
		if want := r.used(r.now, u); status.Used != want {
			r.Fatalf("%s: %s has used %d of %s, and in the model %d", r.where, u.owner, status.Used, u.limit.name, want)
		}
	}
	decisions := make([]engine.Decision, 1)
	e.Check(r.now, []engine.Request{asked}, decisions)
	made := &request{
		at: r.now, caller: asked.Customer, uses: uses, first: asked.Cost, cost: asked.Cost, ticket: decisions[0].Ticket,
		lapses: r.now.Add(ticketLifetime), expires: r.now.Add(24 * time.Hour),
	}
	allowed := r.admit(made)
	if decisions[0].Allowed != allowed || (made.ticket != "") != allowed {
		r.Fatalf("%s: the model says %t to %s, and the engine %+v", r.where, allowed, caller, decisions[0])
	}
	if allowed {
		r.admitted = append(r.admitted, made)
		r.count(made, made.cost, 0)
	} else {
		r.count(made, made.cost, made.cost)
	}
}

func (r *run) settle(e *engine.Engine, of *request) {
	cost := []int64{engine.KeepCost, 0, 1, 4, 9, 45}[r.random.IntN(6)]
	want := of.settled.IsZero() && r.now.Before(of.expires)
	if settled, err := e.Settle(r.now, of.ticket, cost); settled != want || err != nil {
		r.Fatalf("%s: a settle gave %t and %v, and in the model %t", r.where, settled, err, want)
	}
	if !want {
		return
	}
	if of.settled = r.now; cost != engine.KeepCost {
		of.cost = cost
		r.count(of, cost-of.first, 0)
	}
}

func (r *run) renew(e *engine.Engine, of *request) {
	want := of.settled.IsZero() && r.now.Before(of.lapses)
	if renewed, err := e.Renew(r.now, of.ticket); renewed != want || err != nil {
		r.Fatalf("%s: a renewal gave %t and %v, and in the model %t", r.where, renewed, err, want)
	}
	if want {
		of.lapses = r.now.Add(ticketLifetime)
	}
}

// count adds to the model's sample of a customer's check.
func (r *run) count(of *request, requests, denied int64) {
	if of.caller != "" {
		addSample(r.samples, sampleKey{of.caller, usage.SlotOf(of.at)}, requests, denied)
	}
}

func addSample(samples map[sampleKey]usage.Sample, key sampleKey, requests, denied int64) {
	sum := usage.Sample{Requests: samples[key].Requests + requests, Denied: samples[key].Denied + denied}
	if samples[key] = sum; sum == (usage.Sample{}) {
		delete(samples, key)
	}
}

func (r *run) compareSamples() {
	batch, recorded := r.recorder.Drain(), map[sampleKey]usage.Sample{}
	for sign, list := range map[int64][]usage.Traffic{1: batch.Traffic, -1: batch.Refunds} {
		for _, traffic := range list {
			for _, s := range traffic.Samples {
				addSample(recorded, sampleKey{traffic.Customer, s.Slot}, sign*s.Requests, sign*s.Denied)
			}
		}
	}
	if !maps.Equal(recorded, r.samples) {
		r.Fatalf("%s: the samples are\n%v\nand in the model\n%v", r.where, recorded, r.samples)
	}
}
