package usage_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage/record"
)

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAFloodOfPublishersIsBoundedAndSparesCustomers(t *testing.T) {
	r, now := record.NewRecorder(2000), at("2024-01-10 12:00:00")
	before := heap()
	for i := range 200_000 {
		id := identity.Publisher(fmt.Sprint("flood-", i))
		r.Record(now, []engine.Decision{denied(id, 1)})
		r.AddBreach(engine.Breach{Time: now, Identity: id, Count: 1})
	}
	r.Record(now, []engine.Decision{denied(acme(), 3)})
	r.AddBreach(engine.Breach{Time: now, Identity: acme(), Count: 1})
	if held := heap() - before; held > 8<<20 {
		t.Errorf("%d bytes are held", held)
	}
	batch, byKind := r.Drain(), map[identity.Kind]int64{}
	for _, part := range batch.Counts {
		for _, c := range must(part.Counts()) {
			byKind[c.Identity.Kind] += c.Requests
		}
	}
	equal(t, "publishers with other, and the customer", [2]int64{byKind[identity.KindPublisher] + byKind[identity.None], byKind[identity.KindCustomer]}, [2]int64{200_000, 3})
	equal(t, "the last breach", batch.Breaches[len(batch.Breaches)-1].Identity, acme())
}

func TestADeletedCustomerHoldsLittleMemory(t *testing.T) {
	const rounds, customers = 4, 1000
	n := newNode(t, "2024-01-10 12:00:00")
	var before int64
	for round := range 1 + rounds {
		id := func(i int) string { return fmt.Sprint("c-", round, "-", i) }
		n.edit(func(d *policy.Draft) error {
			for i := range customers {
				must(d.PutCustomer(policy.Customer{ID: id(i), Name: "C", Tier: "silver"}))
				n.send(served(identity.Customer(id(i)), 1))
			}
			return nil
		})
		n.pass(slot)
		n.ok(n.RefreshRunning(t.Context(), n.now))
		n.edit(func(d *policy.Draft) (err error) {
			for i := range customers {
				err = errors.Join(err, d.DeleteCustomer(id(i)))
			}
			return err
		})
		n.pass(slot)
		n.ok(n.RefreshRunning(t.Context(), n.now.Add(time.Hour*time.Duration(round+1))))
		if round == 0 {
			before = heap()
		}
	}
	if each := (heap() - before) / (rounds * customers); each > 140 {
		t.Errorf("%d bytes for each, the policy's included", each)
	}
}
