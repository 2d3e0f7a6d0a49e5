package usage_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/event"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/record"
)

// BenchmarkRecord times one decision, in batches of 100.
func BenchmarkRecord(b *testing.B) {
	var names []string
	for i := range 1000 {
		names = append(names, fmt.Sprint("customer-", i))
	}
	customer := func(i int) engine.Decision { return served(identity.Customer(names[i%len(names)]), 1) }
	for _, kind := range []struct {
		name     string
		count    int
		decision func(int) engine.Decision
	}{
		{"addresses", 100_000, func(i int) engine.Decision { return served(ipv4(10<<24+i), 1) }},
		{"sessions", 100_000, func(i int) engine.Decision {
			d := served(session(uint64(i)*0x9e3779b97f4a7c15), 1)
			d.Site = ipv4(10<<24 + i)
			d.Addr = d.Site.Prefix().Addr()
			return d
		}},
		{"customers", 10_000, customer},
		// The difference from the one before is what the breakdown costs.
		{"customers-by-binding", 10_000, func(i int) engine.Decision {
			d := customer(i)
			d.Origin = binding(fmt.Sprint("binding-", i))
			return d
		}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			r, now := record.NewRecorder(5_000_000), time.Now()
			decisions := make([]engine.Decision, kind.count)
			for i, n := range rand.Perm(kind.count) {
				decisions[i] = kind.decision(n)
			}
			r.Record(now, decisions)
			b.ReportAllocs()
			b.ResetTimer()
			for i := 0; i < b.N; i += 100 {
				r.Record(now, decisions[i%kind.count:][:100])
			}
		})
	}
}

// BenchmarkNinetyDays has 1,000 customers with a sample in every slot: 26 million, a third of them with denials.
func BenchmarkNinetyDays(b *testing.B) {
	var customers []string
	for i := range 1000 {
		customers = append(customers, fmt.Sprint("customer-", i))
	}
	n := newNode(b, "2024-03-31 23:59:00", customers...)
	first, random := usage.SlotOf(n.now)-90*288, rand.New(rand.NewPCG(9, 0))
	samples := make([]usage.Sample, 90*288)
	n.ok(n.Load(n.now, customers, func(string) []usage.Sample {
		for i := range samples {
			requests := 1 + random.Int64N(100_000)
			samples[i] = usage.Sample{Slot: first + usage.Slot(i), Requests: requests, Denied: random.Int64N(3) / 2 * requests / 10, PeakRPS: requests/150 + 1}
		}
		return samples
	}))
	megabytes := float64(n.db.Size()) / 1e6

	// A month closes only once, so this one is timed by hand.
	n.now = n.now.Add(2 * time.Minute)
	n.ok(n.Flush(n.now))
	began := time.Now()
	n.ok(n.ClosePeriods(b.Context(), n.now))
	closing := time.Since(began)

	b.Run("read-month", func(b *testing.B) {
		for b.Loop() {
			equal(b, "samples", len(must(n.Samples("customer-7", first, first+31*288, all))), 31*288)
		}
		b.ReportMetric(megabytes, "MB")
		b.ReportMetric(closing.Seconds(), "s/close-month")
	})
	b.Run("report", func(b *testing.B) {
		for b.Loop() {
			equal(b, "final", must(n.Report(n.now, usage.MonthOf(n.now)-1, customers))[999].Final, true)
		}
	})
	b.Run("flush", func(b *testing.B) {
		var decisions []engine.Decision
		for _, id := range customers {
			decisions = append(decisions, served(identity.Customer(id), 1))
		}
		for b.Loop() {
			n.send(decisions...)
			n.ok(n.Flush(n.now))
		}
	})
}

// BenchmarkMillionIdentities lists the busiest 100 of an hour, and one identity.
func BenchmarkMillionIdentities(b *testing.B) {
	n := newNode(b, "2024-01-10 12:00:00")
	list := func(b *testing.B) {
		for b.Loop() {
			equal(b, "counts", len(must(n.Busiest(usage.HourOf(n.now), nil, 100))), 100)
		}
	}
	flood(n.Recorder, n.now, 0, 1e6)
	b.Run("live", list)
	began := time.Now()
	n.ok(n.Flush(n.now))
	storing := time.Since(began)
	b.Run("stored", func(b *testing.B) {
		list(b)
		b.ReportMetric(float64(n.db.Size())/1e6, "MB")
		b.ReportMetric(storing.Seconds(), "s/store")
	})
	flood(n.Recorder, n.now, 0, 1e6)
	b.Run("both", list)
	b.Run("one", func(b *testing.B) {
		for b.Loop() {
			equal(b, "requests", n.hourly(ipv4(0)), 2)
		}
	})
}

// BenchmarkMonthOfEvents closes a month for 10,000 customers, each with a day of samples, and so queues their events.
func BenchmarkMonthOfEvents(b *testing.B) {
	var customers []string
	for i := range 10_000 {
		customers = append(customers, fmt.Sprint("customer-", i))
	}
	for b.Loop() {
		b.StopTimer()
		n := newNode(b, "2024-03-31 23:59:00", customers...)
		n.ok(n.Load(n.now, customers, func(id string) (samples []usage.Sample) {
			for i, row := range steady(id, "2024-03-31 00:00:00", 288, 1) {
				samples = append(samples, usage.Sample{Slot: row.Slot, Requests: int64(1 + i)})
			}
			return samples
		}))
		n.now = n.now.Add(2 * time.Minute)
		n.ok(n.Flush(n.now))
		b.StartTimer()
		n.ok(n.ClosePeriods(b.Context(), n.now))
		b.StopTimer()
		events := 0
		n.ok(n.db.ScanEvents(0, func(uint64, event.Event) bool { events++; return true }))
		equal(b, "events", events, len(customers))
		b.StartTimer()
	}
}

// BenchmarkWeekOfNetworks ranks 168 hours of a million addresses each, which are spread over all of IPv4. It stores 700 MB.
func BenchmarkWeekOfNetworks(b *testing.B) {
	hours := usage.Hour(168)
	if testing.Short() {
		hours = 24
	}
	n, r := newNode(b, "2024-01-10 12:00:00"), record.NewRecorder(5_000_000)
	var crowds [4]*usage.Batch
	for i := range crowds {
		flood(r, n.now, i*1e6, (i+1)*1e6)
		crowds[i] = r.Drain()
	}
	end := usage.HourOf(n.now)
	for hour := end - hours; hour < end; hour++ {
		batch := crowds[int(hour)%len(crowds)]
		batch.Node, batch.Number = "crowd", uint64(hour)
		for i := range batch.Counts {
			batch.Counts[i].Hour = hour
		}
		n.ok(n.Commit(batch))
	}
	for b.Loop() {
		equal(b, "networks", len(must(n.Networks(b.Context(), end-hours, end, nil, 100))), 100)
	}
}
