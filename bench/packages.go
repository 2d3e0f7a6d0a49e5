package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/limiterd/limiterd/bench/report"
)

// packages runs the Go benchmarks of the targets that are quicker to reach from inside, such as 26 million samples.
func (b *bench) packages() {
	whole := b.limiterd().trial("limiterd /v1/check", checks(identities, byAddress))
	b.compare(whole)
	b.cleanUp()

	output := b.goTool(nil, "test", "-run", "^$", "-bench", ".", "-benchtime", "200ms", "-benchmem", "-vet", "off",
		"-exec", "taskset -c "+strconv.Itoa(b.serverCore), "./engine", "./engine/identity/jwt", "./engine/rules", "./engine/telemetry", "./engine/usage")
	results := map[string][]string{}
	var rows []report.Row
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) > 2 && strings.HasPrefix(line, "Benchmark") {
			name := strings.TrimPrefix(fields[0], "Benchmark")
			results[name] = fields[2:]
			rows = append(rows, report.Row{name, strings.Join(fields[2:], " ")})
		}
	}
	b.Table(rows...)

	result := func(name, unit string, divisor float64) report.Series {
		at := slices.Index(results[name], unit)
		expect(at > 0, "Benchmark%s reported no %s", name, unit)
		return report.Series{must(strconv.ParseFloat(results[name][at-1], 64)) / divisor}
	}
	const nsPerMS = 1e6
	b.AtMost("Engine.Check, allocations a batch", result("Check/callers=1000/rules=0", "allocs/op", 1), 0)
	b.AtMost("recording usage, share of a JSON check's CPU", result("Record/addresses", "ns/op", 1000*whole.cpu.Median()), 0.1)
	breakdown := result("Record/customers-by-binding", "ns/op", 1).Median() - result("Record/customers", "ns/op", 1).Median()
	b.AtMost("the breakdown, share of a JSON check's CPU", report.Series{breakdown / (1000 * whole.cpu.Median())}, 0.03)
	b.AtMost("s to close a month for 10,000 customers, and queue its events", result("MonthOfEvents", "ns/op", 1000*nsPerMS), 2)
	b.AtMost("s to rank the networks of a week of a million addresses an hour", result("WeekOfNetworks", "ns/op", 1000*nsPerMS), 5)
	b.AtMost("ms to read a customer's month of samples", result("NinetyDays/read-month", "ns/op", nsPerMS), 50)
	b.AtMost("s to close a month for 1,000 customers", result("NinetyDays/read-month", "s/close-month", 1), 10)
	b.AtMost("MB for 26 million samples", result("NinetyDays/read-month", "MB", 1), 200)
	b.AtMost("ms to list the busiest 100 of a stored million", result("MillionIdentities/stored", "ns/op", nsPerMS), 100)
}
