package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/limiterd/limiterd/bench/report"
)

// timings is the milliseconds of each operation on one data set, in the order in which they ran.
type timings struct {
	names []string
	ms    map[string]report.Series
}

func (t *timings) add(name string, ms ...float64) {
	t.names, t.ms[name] = append(t.names, name), ms
}

const (
	importingBindings = "limiterd bindings import"
	editingBinding    = "POST /bindings"
	listingBusiest    = "GET /identities?limit=100"
)

func (b *bench) admin() {
	small := b.timeAdmin(1000)
	b.cleanUp()
	large := b.timeAdmin(10_000)

	b.Note("large: 10,000 customers, 100,000 bindings, 1,000 rules, 1,000 tokens, a million identities; small: a tenth")
	rows := []report.Row{{"", "small ms", "large ms", "growth"}}
	slowest := listingBusiest
	for _, name := range large.names {
		rows = append(rows, report.Row{name, small.ms[name], large.ms[name], report.Number(large.ms[name].Median() / small.ms[name].Median())})
		if strings.HasPrefix(name, "GET /") && large.ms[name].Median() > large.ms[slowest].Median() {
			slowest = name
		}
	}
	b.Table(rows...)
	b.AtMost("ms to import 100,000 prefixes", large.ms[importingBindings], 2000)
	b.AtMost("ms for one edit among 100,000 bindings", large.ms[editingBinding], 50)
	b.AtMost("ms to list the busiest 100 of a million", large.ms[listingBusiest], 100)
	b.AtMost("ms for the slowest list, "+slowest, large.ms[slowest], 500)
}

func (b *bench) timeAdmin(customers int) *timings {
	t, d := &timings{ms: map[string]report.Series{}}, b.limiterd()
	// once times a command, and names it without its files.
	once := func(args ...string) {
		name := "limiterd " + strings.Join(slices.DeleteFunc(slices.Clone(args), filepath.IsAbs), " ")
		t.add(name, milliseconds(func() { b.cli(d, args...) }))
	}
	b.program(false)
	once("bindings", "import", b.file("bindings.csv", bindingList(10*customers, customers)))
	once("policy", "apply", b.file("rules.yaml", ruleFile(customers/10)))
	d.admin("POST", "/tiers", `{"id": "small", "rps": 10}`)
	lastMonth, history := usageFile(customers / 10)
	once("usage", "import", b.file("usage.csv", history))
	d.play(batches(customers/10, d.byToken()))
	d.play(batches(100*customers, byAddress))
	d.play(batches(customers, byBinding(customers)))
	d.play(denied(batches(customers, func(i int) (string, string) { return fmt.Sprintf(`{"publisher":"%d","cost":1000}`, i), "" })))

	for _, path := range []string{
		"/status", "/overview", "/settings", "/tiers", "/customers", "/customers?sort=-p95", "/customers?q=c77",
		"/bindings", "/bindings?customer=c7", "/bindings?q=248.7.", "/tokens", "/rules", "/audit", "/admins", "/nodes",
		"/customers/c0/usage?limit=10000&from=" + lastMonth, "/customers/c0/p95/daily", "/customers/c0/p95/monthly",
		"/customers/c0/forecast?tier=small", "/reports/monthly?period=" + lastMonth, "/identities?limit=100", "/identities",
		"/identities?identity=ip:" + address(7), "/counters?identity=ip:" + address(7), "/breaches",
		"/customers/c0/breakdown", "/customers/c0/p95/revisions", "/networks?limit=100", "/callers?address=" + address(7),
	} {
		t.add("GET "+path, b.repeat(func() { d.admin("GET", path, "") })...)
	}
	t.add("GET /metrics", b.repeat(func() { d.metrics() })...)
	edits := 0
	t.add(editingBinding, b.repeat(func() {
		edits++
		d.admin("POST", "/bindings", fmt.Sprintf(`{"customer": "c0", "cidr": "3fff:%x::/32"}`, edits%0x1000))
	})...)

	for _, command := range []string{
		"version", "status", "settings", "tiers", "customers", "customers show c7", "customers set c7 --notes edited", "bindings",
		"tokens", "rules", "policy export", "counters ip:" + address(7), "counters reset ip:" + address(7), "usage c0", "p95 c0",
		"report", "identities", "breaches", "audit", "admins", "api GET /status",
	} {
		once(strings.Fields(command)...)
	}
	backup := filepath.Join(b.folder(), "backup.db")
	once("backup", backup)
	check(d.Stop())
	once("verify", backup)
	once("compact", "--data", d.data)
	once("restore", backup, "--data", d.data)
	return t
}

// usageFile fills all of last month for c0, and its last day for so many customers.
func usageFile(customers int) (month, file string) {
	today := time.Now().UTC()
	end := time.Date(today.Year(), today.Month(), 1, 0, 0, 0, 0, time.UTC)
	var text strings.Builder
	text.WriteString("customer,time,requests\n")
	for customer := range customers {
		from := end.AddDate(0, 0, -1)
		if customer == 0 {
			from = end.AddDate(0, -1, 0)
		}
		for slot := from; slot.Before(end); slot = slot.Add(5 * time.Minute) {
			fmt.Fprintf(&text, "c%d,%s,%d\n", customer, slot.Format(time.RFC3339), 1+slot.Unix()*int64(customer+1)%9973)
		}
	}
	return end.AddDate(0, -1, 0).Format("2006-01"), text.String()
}

// cli runs a command of limiterd against the daemon, on the load's core.
func (b *bench) cli(d *daemon, args ...string) {
	command := exec.Command(b.program(false), args...)
	command.Env = []string{"LIMITERD_ADMIN_URL=http://" + d.adminAddress, "LIMITERD_ADMIN_TOKEN=" + adminToken}
	output, err := command.CombinedOutput()
	expect(err == nil, "%s: %v\n%.1000s", command, err, output)
}
