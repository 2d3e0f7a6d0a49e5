package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
	"github.com/limiterd/limiterd/engine/enginetest/seeded"
)

type p95Item struct {
	Customer      string  `json:"customer"`
	Period        string  `json:"period"`
	P95Requests   int64   `json:"p95_requests"`
	P95RPS        float64 `json:"p95_rps"`
	P95OfferedRPS float64 `json:"p95_offered_rps"`
	Requests      int64   `json:"requests"`
	Denied        int64   `json:"denied"`
	Slots         int     `json:"slots"`
	SlotsDown     int     `json:"slots_down"`
	Tier          string  `json:"tier"`
	State         string  `json:"state"`
	Final         bool    `json:"final"`
	Revision      int     `json:"revision"`
}

type usageItem struct {
	Identity, Source string
	Time, Hour       time.Time
	Requests, Denied int64
	PeakRPS          int64 `json:"peak_rps"`
}

// usagePages follows a list to its end. The path has a query already.
func usagePages[T any](d *rig.Daemon, path string) (items []T) {
	for cursor := ""; ; {
		var page struct {
			Items []T
			Next  string
		}
		d.Admin("GET", path+cursor, nil).Want(200).Decode(&page)
		if items = append(items, page.Items...); page.Next == "" {
			return items
		}
		cursor = "&cursor=" + page.Next
	}
}

func usageTotals(d *rig.Daemon, path string) (totals [2]int64) {
	for _, item := range usagePages[usageItem](d, path) {
		totals[0], totals[1] = totals[0]+item.Requests, totals[1]+item.Denied
	}
	return totals
}

func startWithCustomer(t *testing.T) *rig.Daemon {
	d := rig.Start(t, rig.Config{Env: []string{"TZ=America/New_York"}})
	d.Admin("POST", "/tiers", `{"id":"gold","name":"Gold","rps":0.0001,"burst":10}`).Want(201)
	d.Admin("POST", "/customers", `{"id":"acme","name":"=cmd|' /C calc'!A0","tier":"gold"}`).Want(201)
	d.Admin("POST", "/bindings", `{"cidr":"198.51.100.0/24","customer":"acme"}`).Want(201)
	return d
}

// sortedP95 is a figure as a spreadsheet would find it.
func sortedP95(period string, requests, denied []int64) p95Item {
	item := p95Item{Period: period, Slots: len(requests), Tier: "gold", State: "EVALUATION", Final: true, Revision: 1}
	served := make([]int64, len(requests))
	for i := range requests {
		served[i] = requests[i] - denied[i]
		item.Requests += requests[i]
		item.Denied += denied[i]
	}
	rank := 1
	for rank*100 < 95*len(requests) {
		rank++
	}
	item.P95Requests = slices.Sorted(slices.Values(served))[rank-1]
	item.P95RPS = float64(item.P95Requests) / 300
	item.P95OfferedRPS = float64(slices.Sorted(slices.Values(requests))[rank-1]) / 300
	return item
}

func TestUsageOfALeapMonthMatchesASort(t *testing.T) {
	t.Parallel()
	d := startWithCustomer(t)
	random, start := seeded.Rand(2, 29), time.Date(2024, 2, 1, 0, 0, 0, 0, time.UTC)
	requests, denied := make([]int64, 29*288), make([]int64, 29*288)
	file := []byte("customer,time,requests,denied\n")
	for i := range requests {
		switch day := i/288 + 1; {
		case day == 11 || i > 0 && random.IntN(5) == 0:
			continue
		case day == 29 && i%288 < 40:
			requests[i] = 9_000_000 + random.Int64N(1000)
			denied[i] = requests[i] - random.Int64N(90_000)
		default:
			requests[i] = 1 + random.Int64N(60_000)
			denied[i] = random.Int64N(2) * random.Int64N(requests[i]+1)
		}
		file = fmt.Appendf(file, "acme,%s,%d,%d\n", start.Add(time.Duration(i)*5*time.Minute).Format(time.RFC3339), requests[i], denied[i])
	}
	if refusal := d.Admin("POST", "/usage/import", file).Want(422); !strings.Contains(refusal.Body, "sample_retention_days") {
		t.Errorf("the refusal does not name the setting: %s", refusal.Body)
	}
	d.Admin("PATCH", "/settings", `{"sample_retention_days":36500}`).Want(200)
	d.Admin("POST", "/usage/import", file).Want(200)

	var days []p95Item
	for day := range 29 {
		days = append(days, sortedP95(start.AddDate(0, 0, day).Format(time.DateOnly), requests[day*288:][:288], denied[day*288:][:288]))
	}
	month := sortedP95("2024-02", requests, denied)
	compare := func() {
		t.Helper()
		if got := usagePages[p95Item](d, "/customers/acme/p95/daily?from=2024-01-01&to=2024-03-01T00:00:00Z&limit=7"); !slices.Equal(got, days) {
			t.Errorf("days:\n got %+v\nwant %+v", got, days)
		}
		if got := usagePages[p95Item](d, "/customers/acme/p95/monthly?limit=5"); got[0] != month || got[len(got)-1].Final {
			t.Errorf("months: got %+v, want %+v first and a running one last", got, month)
		}
		row := month
		row.Customer = "acme"
		if got := usagePages[p95Item](d, "/reports/monthly?period=2024-02"); !slices.Equal(got, []p95Item{row}) {
			t.Errorf("report: got %+v, want %+v", got, row)
		}
		if got := usageTotals(d, "/customers/acme/usage?from=2024-02&to=2024-03"); got != [2]int64{month.Requests, month.Denied} {
			t.Errorf("the samples add up to %v, and the month to %+v", got, month)
		}
	}
	compare()

	// The export is whole, and importing it again changes nothing.
	export := d.Admin("GET", "/customers/acme/usage?from=2024-02&to=2024-03&format=csv", nil).Want(200)
	again := d.Admin("POST", "/usage/import", export.Body).Want(200).Object()
	if rows := float64(strings.Count(string(file), "\n") - 1); again["unchanged"] != rows || again["rows"] != rows {
		t.Errorf("importing the export of %v rows: %v", rows, again)
	}
	d.Kill()
	d.Restart()
	compare()

	// A correction revises its day and its month, with the terms that they ended on.
	d.Admin("PATCH", "/customers/acme", `{"state":"ENFORCEMENT"}`).Want(200)
	correction := "customer,time,requests\nacme,2024-02-01T00:00:00Z,77777777\n"
	d.Admin("POST", "/usage/import", correction).Want(409)
	d.Admin("POST", "/usage/import?replace=true&dry_run=true", correction).Want(200)
	compare()
	d.Admin("POST", "/usage/import?replace=true", correction).Want(200)
	old := month
	requests[0], denied[0] = 77777777, 0
	month, days[0] = sortedP95("2024-02", requests, denied), sortedP95("2024-02-01", requests[:288], denied[:288])
	month.Revision, days[0].Revision = 2, 2
	compare()
	rig.Eventually(t, "the old figure in the log", func() bool {
		lines := d.LogLines("period", "2024-02")
		return len(lines) == 1 && lines[0]["old_p95_rps"] == old.P95RPS
	})

	// Retention takes the samples and leaves the figures, for good.
	d.Admin("PATCH", "/settings", `{"sample_retention_days":90}`).Want(200)
	rig.Eventually(t, "the samples to go", func() bool { return usageTotals(d, "/customers/acme/usage?from=2024-02&to=2024-03")[0] == 0 })
	d.Admin("PATCH", "/settings", `{"sample_retention_days":36500}`).Want(200)
	if refusal := d.Admin("POST", "/usage/import?replace=true", correction).Want(422); !strings.Contains(refusal.Body, "sealed") {
		t.Errorf("an import into a sealed month: %s", refusal.Body)
	}
	d.Admin("DELETE", "/customers/acme", nil).Want(204)
	if got := usagePages[p95Item](d, "/reports/monthly?period=2024-02"); len(got) != 1 || got[0].P95Requests != month.P95Requests {
		t.Errorf("the report after the samples and the customer have gone: %+v", got)
	}
}

func TestUsageReport(t *testing.T) {
	t.Parallel()
	d := startWithCustomer(t)
	d.Admin("POST", "/customers", `{"id":"idle","name":"Idle, \"Inc\";+1"}`).Want(201)
	d.Admin("POST", "/customers", `{"id":"gone","name":"Gone"}`).Want(201)
	d.Admin("DELETE", "/customers/gone", nil).Want(204)
	// Far enough back that the month is closed even in the first minute of the next.
	now := time.Now().UTC().Add(-2 * time.Minute)
	lastDay := time.Date(now.Year(), now.Month(), 0, 0, 0, 0, 0, time.UTC)
	file := "customer,time,requests\n"
	for slot := range 15 {
		file += "acme," + lastDay.Add(time.Duration(slot)*5*time.Minute).Format(time.RFC3339) + ",450\n"
	}
	d.Admin("POST", "/usage/import", file).Want(200)

	period := lastDay.Format("2006-01")
	report := d.Admin("GET", "/reports/monthly?format=csv&limit=1&period="+period, nil).Want(200)
	got, err := csv.NewReader(strings.NewReader(report.Body)).ReadAll()
	want := [][]string{
		strings.Fields("customer name period p95_requests p95_rps p95_offered_rps requests denied slots slots_down tier state final revision " +
			"contact covering_tier price currency partial tier_name tier_rps deleted"),
		{"acme", "'=cmd|' /C calc'!A0", period, "450", "1.5", "1.5", "6750", "0", "288", "0", "gold", "EVALUATION", "true", "1", "", "", "", "", "true", "Gold", "0.0001", "false"},
		{"idle", `Idle, "Inc";'+1`, period, "0", "0", "0", "0", "0", "0", "0", "", "EVALUATION", "true", "1", "", "", "", "", "false", "", "", "false"},
	}
	if err != nil || !reflect.DeepEqual(got, want) || !strings.HasPrefix(report.Header.Get("Content-Type"), "text/csv") {
		t.Errorf("got %q (%v, %v), want %q", got, err, report.Header, want)
	}
	if rows := usagePages[p95Item](d, "/reports/monthly?limit=1&period="+period); len(rows) != 2 {
		t.Errorf("pages of one row: %+v", rows)
	}

	d.Restart()
	var acme, idle struct {
		Last *p95Item `json:"last_monthly_p95"`
	}
	d.Admin("GET", "/customers/acme", nil).Want(200).Decode(&acme)
	d.Admin("GET", "/customers/idle", nil).Want(200).Decode(&idle)
	if acme.Last == nil || !acme.Last.Final || acme.Last.Period == period && acme.Last.P95RPS != 1.5 || idle.Last != nil {
		t.Errorf("last_monthly_p95 is %+v and %+v", acme.Last, idle.Last)
	}
}

func TestUsageRefusals(t *testing.T) {
	t.Parallel()
	d := startWithCustomer(t)
	slot := time.Now().UTC().Add(-time.Hour).Truncate(5 * time.Minute)
	at := func(offset time.Duration) string { return slot.Add(offset).Format(time.RFC3339) }
	for row, cause := range map[string]string{
		"nobody," + at(0) + ",1,0":             "no customer",
		"acme," + at(-time.Hour) + ",-1,0":     "negative",
		"acme," + at(-time.Hour) + ",1,2":      "denied",
		"acme," + at(2*time.Hour) + ",1,0":     "future",
		"acme," + at(-3000*time.Hour) + ",1,0": "retention",
		"acme," + at(time.Minute) + ",1,0":     "5-minute slot",
		"acme," + at(0) + ",6,0":               "line 2 too",
		"acme,03/04/2024 10:00,1,0":            "ambiguous",
		"acme,1960-01-01T00:00:00Z,1,0":        "19",
		"acme," + at(-time.Hour) + ",1e13,0":   "more than",
	} {
		detail, _ := d.Admin("POST", "/usage/import", "customer,time,requests,denied\nacme,"+at(0)+",5,0\n"+row+"\n").Want(422).Object()["detail"].(string)
		if !strings.Contains(detail, "line 3") || !strings.Contains(detail, cause) {
			t.Errorf("%s: %q does not say line 3 and %q", row, detail, cause)
		}
	}
	if got := usageTotals(d, "/customers/acme/usage?"); got[0] != 0 {
		t.Errorf("refused imports left %v", got)
	}
	for path, status := range map[string]int{
		"/customers/nobody/usage": 404, "/customers/nobody/p95/daily": 404, "/customers/acme/usage?from=yesterday": 422,
		"/customers/acme/usage?from=2024-02&to=2024-01": 422, "/customers/acme/usage?cursor=x": 422, "/customers/acme/usage?format=xml": 422,
		"/reports/monthly?period=2024-13": 422, "/reports/monthly?period=9999-01": 422, "/identities?identity=acme": 422,
		"/identities?hour=now": 422, "/identities?from=2024-01": 422, "/breaches?source=DNS": 422,
		"/customers/acme/usage?from=0001-01-01&to=9999-12-31": 200, "/customers/acme/p95/daily?from=0001-01-01&to=9999-12-31": 200,
		"/identities?hour=0001-01-01": 200, "/breaches?from=0001-01-01&to=1960-01-01": 200,
	} {
		d.Admin("GET", path, nil).Want(status)
	}
}

func TestUsageIsLiveAndSurvivesRestarts(t *testing.T) {
	t.Parallel()
	d := startWithCustomer(t)
	d.Admin("PATCH", "/customers/acme", `{"state":"ENFORCEMENT"}`).Want(200)
	d.Admin("PATCH", "/settings", `{"anonymous_hourly":3}`).Want(200)
	d.Admin("POST", "/rules", `{"path":"/health","exempt":true}`).Want(201)
	rig.Call(t, "POST", d.URL("/v1/check/batch"), `{"checks":[
		{"ip":"198.51.100.1","cost":7}, {"ip":"198.51.100.2","cost":4}, {"ip":"198.51.100.1","cost":0},
		{"ip":"198.51.100.1","path":"/health","cost":100},
		{"ip":"203.0.113.7","cost":3}, {"ip":"203.0.113.7"}, {"ip":"203.0.113.7","session":"s","cost":2},
		{"ip":"2001:db8:1:2::9"}, {"publisher":"a b/é","cost":5}]}`).Want(200)

	want := map[string][2]int64{
		"customer:acme": {111, 4}, "ip:203.0.113.7": {6, 1}, "publisher:a b/é": {5, 0}, "ip:2001:db8:1:2::/64": {1, 0}, "ip:2001:db8:1::/48": {1, 0},
	}
	compare := func() {
		t.Helper()
		samples := usagePages[usageItem](d, "/customers/acme/usage?")
		if len(samples) != 1 || samples[0].Requests != 11 || samples[0].Denied != 4 || samples[0].PeakRPS != 11 {
			t.Fatalf("samples: %+v", samples)
		}
		for id, counts := range want {
			if got := usageTotals(d, "/identities?identity="+url.QueryEscape(id)); got != counts {
				t.Errorf("%s has %v, want %v", id, got, counts)
			}
		}
		var ranked []string
		for _, item := range usagePages[usageItem](d, "/identities?limit=2&hour="+samples[0].Time.Format(time.RFC3339)) {
			ranked = append(ranked, fmt.Sprint(item.Source, item.Requests))
		}
		if got := strings.Join(ranked, " "); got != "CIDR111 IP6 ACCESS_TOKEN5 SESSION2 IP1 IP1" {
			t.Errorf("the hour's ranking: %s", got)
		}
		rig.Eventually(t, "both breaches", func() bool { return len(usagePages[json.RawMessage](d, "/breaches?limit=1&order=desc")) == 2 })
		for _, filter := range []string{"source=CIDR", "identity=customer:acme"} {
			if got := d.Admin("GET", "/breaches?"+filter, nil).Want(200).Items(); len(got) != 1 || got[0]["limit_name"] != "tier" {
				t.Errorf("breaches with %s: %v", filter, got)
			}
		}
	}
	compare()
	d.Restart()
	compare()
	d.Kill()
	d.Restart()
	compare()
}
