package replay

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/admin/imports/accesslog"
	"github.com/limiterd/limiterd/admin/imports/policyfile"
	"github.com/limiterd/limiterd/engine/enginetest/seeded"
	"github.com/limiterd/limiterd/engine/policy"
)

func start() time.Time { return time.Date(2026, time.January, 31, 12, 0, 0, 0, time.UTC) }

func combined(peer string, at time.Time, path string) string {
	return fmt.Sprintf(`%s - - [%s] "GET %s HTTP/1.1" 200 203023 "https://example.com/docs/" "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)"`+"\n",
		peer, at.Format("02/Jan/2006:15:04:05 -0700"), path)
}

func configure(t testing.TB, yaml string) Config {
	t.Helper()
	draft := policy.Default().Edit()
	file, err := policyfile.Read([]byte(yaml))
	if err == nil {
		err = file.Apply(draft, false)
	}
	if err != nil {
		t.Fatal(err)
	}
	p, _ := draft.Finish()
	return Config{Policy: p, Top: 1000}
}

func run(t testing.TB, config Config, texts ...string) *Report {
	t.Helper()
	var logs []Log
	for i, text := range texts {
		logs = append(logs, Log{fmt.Sprint("log", i), strings.NewReader(text)})
	}
	report, err := Run(config, logs)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func zipped(t *testing.T, text string) string {
	t.Helper()
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	if _, err := io.WriteString(w, text); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return data.String()
}

// The traffic comes in bursts of ten minutes, 45 minutes apart, so that no hit is near the edge of a window when it matters.
func TestAgainstAModel(t *testing.T) {
	const limit = 8
	random := seeded.Rand(3, 4)
	var (
		log     strings.Builder
		clock   time.Time
		hits    = map[string][]time.Time{}
		denied  = map[string]int64{}
		hourly  = map[[2]string]int64{}
		busiest = map[string]int64{}
	)
	for i := range 6000 {
		at := start().Add(time.Duration(i/200)*45*time.Minute + time.Duration(i%200*3-random.IntN(30))*time.Second)
		peer := fmt.Sprint("192.0.2.", random.IntN(1+random.IntN(80)))
		log.WriteString(combined(peer, at, "/"))
		if at.After(clock) {
			clock = at
		}
		hour := [2]string{peer, clock.Format("02 15")}
		hourly[hour]++
		busiest[peer] = max(busiest[peer], hourly[hour])
		if hits[peer] = slices.DeleteFunc(hits[peer], func(hit time.Time) bool { return clock.Sub(hit) > time.Hour }); len(hits[peer]) < limit {
			hits[peer] = append(hits[peer], clock)
		} else {
			denied["ip:"+peer]++
		}
	}
	report := run(t, configure(t, fmt.Sprint("settings: {anonymous_hourly: ", limit, "}")), log.String())
	got := map[string]int64{}
	for _, caller := range report.DeniedCallers {
		got[caller.Identity] = caller.Denied
	}
	if !reflect.DeepEqual(got, denied) || len(denied) == 0 || report.Identities != len(busiest) || report.Allowed+report.Denied != 6000 || report.Late != 0 {
		t.Errorf("got %+v, want the denials %v", report, denied)
	}
	for _, trial := range report.BusiestHours[0].Limits {
		above := 0
		for _, requests := range busiest {
			if requests > trial.Hourly {
				above++
			}
		}
		if trial.CallersAbove != above {
			t.Errorf("got %+v, want %d above", trial, above)
		}
	}
}

func TestP95OfEachMonth(t *testing.T) {
	random := seeded.Rand(5, 6)
	var log strings.Builder
	counts := make([]int64, 288) // half in January, half in February
	for slot := range counts {
		at := start().Add(time.Duration(slot) * 5 * time.Minute)
		log.WriteString(combined("192.0.2.1", at, "/health"))
		counts[slot] = max(random.Int64N(60)-20, 0)
		log.WriteString(strings.Repeat(combined("192.0.2.1", at, "/"), int(counts[slot])))
	}
	report := run(t, configure(t, "{customers: [{id: acme}], bindings: [{cidr: 192.0.2.1, customer: acme}], rules: [{path: /health, exempt: true}]}"), log.String())
	if len(report.Customers) != 2 {
		t.Fatalf("got %+v", report.Customers)
	}
	for i, period := range []string{"2026-01", "2026-02"} {
		want := slices.Sorted(slices.Values(counts[144*i : 144*(i+1)]))[137-1]
		if got := report.Customers[i]; got.Period != period || got.Slots != 144 || got.P95Requests != want {
			t.Errorf("got %+v, want %d for %s", got, want, period)
		}
	}
}

func TestLogsAreMergedByTime(t *testing.T) {
	var lines, even, odd []string
	for i := range 900 {
		lines = append(lines, combined(fmt.Sprint("2001:db8:0:", i%3, "::1"), start().Add(time.Duration(i)*20*time.Second), "/"))
		if i%2 == 0 {
			even = append(even, lines[i])
		} else {
			odd = append(odd, lines[i])
		}
	}
	join := func(lines []string) string { return strings.Join(lines, "") }
	config := configure(t, "settings: {anonymous_hourly: 40}")
	want := run(t, config, join(lines))
	if want.Denied == 0 || want.Identities != 3 {
		t.Fatalf("got %+v", want)
	}
	for name, logs := range map[string][]string{
		"rotated":     {join(lines[600:]), "", zipped(t, join(lines[:100])) + zipped(t, join(lines[100:300])), join(lines[300:600])},
		"two servers": {join(odd), join(even)},
		"Windows":     {"\ufeff" + strings.ReplaceAll(join(lines), "\n", "\r\n\r\n")},
		"old Mac":     {strings.ReplaceAll(join(lines), "\n", "\r")},
	} {
		if got := run(t, config, logs...); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	if got := run(t, config, join(lines[450:])+join(lines[:450])); got.Late != 450 {
		t.Errorf("joined in the wrong order: %d late lines", got.Late)
	}
}

func TestPlansAndStackedRules(t *testing.T) {
	const customer = `customers: [{id: acme, tier: plan, state: ENFORCEMENT}], bindings: [{cidr: 192.0.2.1, customer: acme}]`
	// Ten requests a minute apart on the last day of a month, and ten on the first of the next.
	var log strings.Builder
	for n := range 20 {
		log.WriteString(combined("192.0.2.1", start().Add(time.Duration(n/10*24*60+n)*time.Minute), "/v1/a"))
	}
	for policy, want := range map[string]string{
		`tiers: [{id: plan, limits: {monthly: {count: 4, period: month}}}], ` + customer:                       "12 [tier:monthly]",
		`tiers: [{id: plan, limits: {weekly: {count: 4, period: week}}}], ` + customer:                         "16 [tier:weekly]",
		`tiers: [{id: plan, limits: {parallel: {concurrent: 1}}}], ` + customer:                                "0 []",
		`rules: [{id: price, path: /v1, cost: 2}, {id: all, limit: {count: 6, period: day}}]`:                  "14 [rule:all]",
		`rules: [{id: price, path: /v1, cost: 2, last: true}, {id: all, limit: {count: 6, period: day}}]`:      "0 []",
		`rules: [{id: each, path: "/v1/{name}", limit: {count: 9, seconds: 3600, per: ["param:name", "ip"]}}]`: "2 [rule:each]",
	} {
		report := run(t, configure(t, "{"+policy+"}"), log.String())
		var limits []string
		for _, caller := range report.DeniedCallers {
			limits = append(limits, caller.Limits...)
		}
		if got := fmt.Sprint(report.Denied, " ", limits); got != want {
			t.Errorf("%s: got %s, want %s", policy, got, want)
		}
	}
}

func TestShadowDenialsAreServed(t *testing.T) {
	report := run(t, configure(t, "settings: {anonymous_hourly: 2, shadow: true}"), strings.Repeat(combined("192.0.2.1", start(), "/"), 5))
	want := DeniedCaller{Identity: "ip:192.0.2.1", ShadowDenied: 3, Limits: []string{"anonymous_hourly"}, First: start(), Last: start()}
	if report.Allowed != 5 || report.ShadowDenied != 3 || !reflect.DeepEqual(report.DeniedCallers, []DeniedCaller{want}) {
		t.Errorf("got %+v", report)
	}
}

func TestUnreadableLinesAreCounted(t *testing.T) {
	good := combined("192.0.2.1", start(), "/")
	long := combined("192.0.2.1", start(), "/"+strings.Repeat("a", 100_000))
	report := run(t, configure(t, ""), good+"\r\n"+strings.Repeat("x", 3*accesslog.MaxLine)+good+"junk\n"+long+strings.Repeat("y", accesslog.MaxLine+1))
	if first := report.FirstSkipped; report.Requests != 2 || report.Skipped != 3 || first.Line != 3 || !strings.Contains(first.Cause, "longer than 1 MiB") {
		t.Errorf("got %+v, first %+v", report, first)
	}
}

func TestALogWithNoReadableLineIsNamed(t *testing.T) {
	report := run(t, configure(t, ""), combined("192.0.2.1", start(), "/"), "2026/01/31 12:00:00 [error] 7#7: open() failed\n")
	if log := report.UnreadableLog; log == nil || log.File != "log1" || !strings.Contains(log.Cause, "error log") {
		t.Errorf("got %+v", log)
	}
}

func TestCountingUnderAProxyGivesAWarning(t *testing.T) {
	for client, want := range map[string]string{
		"192.0.2.1, 10.1.1.1, 127.0.0.1": "not in trusted_proxies, such as 10.1.1.1",
		"127.0.0.1":                      "a private address, such as 127.0.0.1",
		"192.0.2.1, 127.0.0.1":           "",
	} {
		got := strings.Join(run(t, configure(t, ""), combined(client, start(), "/")).Warnings(), " ")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", client, got, want)
		}
	}
}

func TestTruncatedGzipIsAnError(t *testing.T) {
	data := zipped(t, strings.Repeat(combined("192.0.2.1", start(), "/"), 100))
	_, err := Run(configure(t, ""), []Log{{"a.gz", strings.NewReader(data[:len(data)-4])}})
	if err == nil || !strings.HasPrefix(err.Error(), "a.gz: ") {
		t.Errorf("got %v", err)
	}
}

func FuzzRun(f *testing.F) {
	f.Add(combined("192.0.2.1", start(), `/\"`) + combined("::1", start().AddDate(0, 2, 0), "/"))
	f.Add(`{"remote_addr":"::1","remote_user":"al","msec":1771596307.5,"request":"GET / H"}`)
	config := configure(f, "{settings: {anonymous_hourly: 1}, customers: [{id: acme}], bindings: [{cidr: 192.0.2.1, customer: acme}]}")
	config.Publishers = true
	f.Fuzz(func(t *testing.T, text string) {
		report, err := Run(config, []Log{{"log", strings.NewReader(text)}})
		if err == nil && (report.Allowed < 0 || int64(report.Identities) > report.Requests || report.To.Before(report.From)) {
			t.Fatalf("got %+v", report)
		}
	})
}

func BenchmarkRun(b *testing.B) {
	const lines = 200_000
	random := rand.New(rand.NewPCG(1, 1))
	var log strings.Builder
	for i := range lines {
		peer := fmt.Sprintf("10.0.%d.%d", random.IntN(80), random.IntN(250))
		log.WriteString(combined(peer, start().Add(time.Duration(i)*30*time.Millisecond), "/api/v1/packages/left-pad?page=2"))
	}
	config := configure(b, "settings: {anonymous_hourly: 10}")
	b.ReportAllocs()
	for b.Loop() {
		if report := run(b, config, log.String()); report.Requests != lines {
			b.Fatalf("read %d lines", report.Requests)
		}
	}
	b.ReportMetric(float64(lines*b.N)/b.Elapsed().Seconds(), "lines/s")
}
