package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/limiterd/limiterd/bench/report"
)

// portal times what the page asks for, as one of 10,000 active customers that has every slot of this month and the last.
func (b *bench) portal() {
	const customers = 10_000
	address := freeAddress()
	d := b.start(setup{args: []string{"--portal-listen", address}})
	b.cli(d, "bindings", "import", b.file("bindings.csv", bindingList(customers, customers)))
	d.admin("POST", "/tiers", `{"id": "pro", "rps": 10, "limits": {"monthly": {"count": 1000000, "period": "month"}}}`)
	d.play(batches(customers, byBinding(customers)))

	month := time.Now().UTC().Format("2006-01")
	var rows []report.Row
	for i, path := range []string{"/me", "/me/usage", "/me/p95/daily?from=" + month, "/me/p95/monthly", "/me/breakdown"} {
		customer := fmt.Sprint("c", i) // the portal limits each customer's requests
		d.admin("PATCH", "/customers/"+customer, `{"tier": "pro", "state": "ENFORCEMENT"}`)
		d.admin("POST", "/usage/import?replace=true", everySlotSinceLastMonth(customer))
		var link struct{ Secret string }
		check(json.Unmarshal([]byte(d.admin("POST", "/customers/"+customer+"/links", "")), &link))
		var ms report.Series
		for range 100 {
			ms = append(ms, milliseconds(func() { readPortal("http://"+address+"/api/v1"+path, link.Secret) }))
		}
		if rows = append(rows, report.Row{"GET " + path, ms}); path == "/me" {
			defer b.AtMost("milliseconds for /me with 10,000 customers", ms, 10)
		}
	}
	b.Table(append([]report.Row{{"", "ms"}}, rows...)...)
	check(d.Stop())
}

func everySlotSinceLastMonth(customer string) string {
	now := time.Now().UTC()
	var text strings.Builder
	text.WriteString("customer,time,requests\n")
	for slot := time.Date(now.Year(), now.Month()-1, 1, 0, 0, 0, 0, time.UTC); now.Sub(slot) > 15*time.Minute; slot = slot.Add(5 * time.Minute) {
		fmt.Fprintf(&text, "%s,%s,%d\n", customer, slot.Format(time.RFC3339), 1+slot.Unix()%9973)
	}
	return text.String()
}

func readPortal(url, bearer string) {
	request := must(http.NewRequest(http.MethodGet, url, nil))
	request.Header.Set("Authorization", "Bearer "+bearer)
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	body := string(must(io.ReadAll(response.Body)))
	expect(response.StatusCode == http.StatusOK && strings.Contains(body, `"requests":`), "GET %s: %s %.300s", url, response.Status, body)
}
