package telemetry

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

// page returns the metrics page, which must pass the linter that promtool uses.
func page(t *testing.T, m *Metrics, customers ...Customer) string {
	t.Helper()
	var text bytes.Buffer
	if err := m.WritePage(&text, customers); err != nil {
		t.Fatal(err)
	}
	if problems, err := promlint.New(bytes.NewReader(text.Bytes())).Lint(); err != nil || len(problems) > 0 {
		t.Fatal(problems, err)
	}
	return text.String()
}

func wantSeries(t *testing.T, page string, series ...string) {
	t.Helper()
	for _, line := range series {
		if !strings.Contains(page, "\n"+line+"\n") {
			t.Errorf("the page lacks %s", line)
		}
	}
}

func customerDecision(id string, cost int64, allowed bool) engine.Decision {
	return engine.Decision{Identity: identity.Customer(id), Source: identity.CIDR, Cost: cost, Allowed: allowed, LimitName: "tier"}
}

func TestDecisionsAreCounted(t *testing.T) {
	m := NewMetrics("test")
	peek, forwarded := denial(address(1)), denial(address(1))
	peek.Peek, forwarded.UntrustedForward = true, true
	m.Record(time.Now(), []engine.Decision{
		peek, {Unidentified: true}, forwarded, shadowDenial(address(1)), denial(address(2)),
		denial(identity.Publisher("secret")), {Source: identity.Session, Allowed: true, Exempt: true},
	})

	text := page(t, m)
	wantSeries(t, text,
		`limiterd_decisions_total{limit="anonymous_hourly",outcome="denied",source="IP"} 2`,
		`limiterd_decisions_total{limit="rule",outcome="shadowed",source="IP"} 1`,
		`limiterd_decisions_total{limit="publisher_rps",outcome="denied",source="ACCESS_TOKEN"} 1`,
		`limiterd_decisions_total{limit="none",outcome="allowed",source="SESSION"} 1`,
		`limiterd_decisions_total{limit="safety_valve",outcome="denied",source="CIDR"} 0`,
		`limiterd_decision_duration_seconds_count 1`,
		`limiterd_untrusted_forwards_total 1`)
	if strings.Contains(text, "secret") || strings.Contains(text, "10.0.0.") {
		t.Error("the page names a publisher or an address")
	}
	want := Totals{UntrustedForward: 1}
	want.BySource[identity.IP] = Outcomes{Denied: 2, Shadowed: 1}
	want.BySource[identity.AccessToken] = Outcomes{Denied: 1}
	want.BySource[identity.Session] = Outcomes{Allowed: 1}
	if got := m.Totals(); got != want {
		t.Errorf("got totals %+v, want %+v", got, want)
	}
}

func TestCustomerSeries(t *testing.T) {
	m := NewMetrics("test")
	exempt := customerDecision("acme", 100, true)
	exempt.Exempt = true
	m.Record(time.Now(), []engine.Decision{
		customerDecision("acme", 5, true), customerDecision("acme", 2, false), customerDecision("gone", 1, true),
		exempt, customerDecision("acme", 1, true),
	})
	text := page(t, m,
		Customer{ID: "acme", TierRPS: new(0.5), Enforced: true, DailyP95: new(1.25), MonthlyP95: new(0.0)},
		Customer{ID: "idle", ValveTripped: true})
	wantSeries(t, text,
		`limiterd_customer_requests_total{customer="acme"} 8`,
		`limiterd_customer_denied_total{customer="acme"} 2`,
		`limiterd_customer_enforced{customer="acme"} 1`,
		`limiterd_customer_valve_tripped{customer="acme"} 0`,
		`limiterd_customer_tier_rps{customer="acme"} 0.5`,
		`limiterd_customer_daily_p95_rps{customer="acme"} 1.25`,
		`limiterd_customer_monthly_p95_rps{customer="acme"} 0`,
		`limiterd_customer_requests_total{customer="idle"} 0`,
		`limiterd_customer_valve_tripped{customer="idle"} 1`)
	if strings.Contains(text, "gone") || strings.Count(text, `"idle"`) != 4 {
		t.Errorf("a deleted customer has series, or one with no tier and no p95 has too many:\n%s", text)
	}
}

func TestRulesAndEnvoysLimitsHaveSeriesOfTheirOwn(t *testing.T) {
	m, draft := NewMetrics("test"), policy.Default().Edit()
	for _, id := range []string{"trial", "idle"} {
		if _, err := draft.PutRule(policy.Rule{ID: id, Limit: policy.Window(1, 60), Shadow: id == "trial"}); err != nil {
			t.Fatal(err)
		}
	}
	p, _ := draft.Finish()
	m.SetPolicy(p)
	m.Record(time.Now(), []engine.Decision{shadowDenial(address(1)), shadowDenial(address(2))})
	m.RecordFixed(time.Now(), []engine.Decision{{Source: identity.Descriptor, LimitName: `edge."path"`}})
	wantSeries(t, page(t, m),
		`limiterd_rule_denials_total{outcome="shadowed",rule="trial"} 2`,
		`limiterd_rule_denials_total{outcome="denied",rule="idle"} 0`,
		`limiterd_rls_decisions_total{limit="edge.\"path\"",outcome="denied"} 1`)
	m.SetPolicy(policy.Default())
	if strings.Contains(page(t, m), "trial") || len(m.decisions.rules.copy()) > 0 {
		t.Error("a deleted rule is still counted")
	}
}

func TestSettlingAndQuotasShowInACustomersSeries(t *testing.T) {
	m, acme := NewMetrics("test"), identity.Customer("acme")
	m.Record(time.Now(), []engine.Decision{customerDecision("acme", 10, true), customerDecision("acme", 10, true)})
	m.RecordSettle(time.Now(), engine.Settlement{Identity: acme, FirstCost: 10, Cost: 500})
	m.RecordSettle(time.Now(), engine.Settlement{Identity: acme, FirstCost: 10, Cost: 3})
	wantSeries(t, page(t, m, Customer{ID: "acme", Quotas: []engine.LimitStatus{{LimitName: "tier:monthly", Limit: 400, Used: 500}}}),
		`limiterd_customer_requests_total{customer="acme"} 510`,
		`limiterd_customer_refunded_total{customer="acme"} 7`,
		`limiterd_customer_quota_used_ratio{customer="acme",limit="tier:monthly"} 1.25`)
}

func TestJobHealth(t *testing.T) {
	m := NewMetrics("test")
	report := m.Job("snapshot")
	report(errors.New("disk full"))
	text := page(t, m)
	wantSeries(t, text, `limiterd_job_failing{name="snapshot"} 1`, `limiterd_job_failures_total{name="snapshot"} 1`)
	if strings.Contains(text, "limiterd_job_last_success") {
		t.Error("a job that never succeeded has a time of success")
	}
	report(nil)
	text = page(t, m)
	wantSeries(t, text, `limiterd_job_failing{name="snapshot"} 0`, `limiterd_job_failures_total{name="snapshot"} 1`)
	if !strings.Contains(text, `limiterd_job_last_success_timestamp_seconds{name="snapshot"}`) {
		t.Error("a job that succeeded has no time of success")
	}
}

func TestRecordersDoNotAllocate(t *testing.T) {
	ds := []engine.Decision{denial(address(1)), shadowDenial(identity.Publisher("p")), customerDecision("acme", 1, false)}
	for _, recorder := range []engine.Recorder{NewMetrics("test"), NewBreachLog(zerolog.Nop(), func(engine.Breach) {})} {
		if n := testing.AllocsPerRun(100, func() { recorder.Record(time.Now(), ds) }); n > 0 {
			t.Errorf("%T allocates %v times for known identities", recorder, n)
		}
	}
}

func BenchmarkMetricsRecord(b *testing.B) {
	for _, size := range []int{1, 100} {
		b.Run(fmt.Sprint("batch-of-", size), func(b *testing.B) {
			m, now := NewMetrics("test"), time.Now()
			batch := slices.Repeat([]engine.Decision{denial(address(1))}, size)
			for b.Loop() {
				m.Record(now, batch)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*size), "ns/decision")
		})
	}
}

func BenchmarkMetricsPage(b *testing.B) {
	m, customers := NewMetrics("test"), make([]Customer, 10_000)
	for i := range customers {
		customers[i] = Customer{ID: fmt.Sprint("customer-", i), TierRPS: new(50.0), DailyP95: new(1.25), MonthlyP95: new(2.5)}
	}
	for b.Loop() {
		if err := m.WritePage(io.Discard, customers); err != nil {
			b.Fatal(err)
		}
	}
}
