package main

import (
	"encoding/json"
	"net/http"

	"github.com/limiterd/limiterd/bench/load"
	"github.com/limiterd/limiterd/bench/report"
)

// settlesARound take about half a second. A ticket counts once, so each round needs new ones.
const settlesARound = 50_000

func askingForATicket(i int) (check, want string) {
	return `{"ip":"` + address(i) + `","settle":true}`, `"ticket":"`
}

func (b *bench) settle() {
	d := b.limiterd()
	d.play(batches(settlesARound, byAddress))
	cpuOf := func(script *load.Script) float64 {
		before := must(d.CPU())
		d.play(script)
		return float64((must(d.CPU()) - before).Microseconds()) / settlesARound
	}
	var plain, withTicket, settles report.Series
	for range b.rounds {
		plain = append(plain, cpuOf(checks(settlesARound, byAddress)))
		withTicket = append(withTicket, cpuOf(checks(settlesARound, askingForATicket)))
		settles = append(settles, cpuOf(d.settling()))
	}
	b.Table(report.Row{"", "server µs"}, report.Row{"a check", plain}, report.Row{"a check with a ticket", withTicket},
		report.Row{"a settle that changes the cost", settles})
	b.AtMost("a settle, CPU over its check's", settles.Over(withTicket), 1)
	b.Note("a settle, CPU over that of a check with no ticket: %v", settles.Over(plain))
}

// settling gets a ticket for each caller, and gives the requests that settle them.
func (d *daemon) settling() *load.Script {
	var tickets []string
	for batch := range settlesARound / batchSize {
		list := joined(batch, batchSize, ",", func(i int) string { check, _ := askingForATicket(i); return check })
		var answer struct{ Results []struct{ Ticket string } }
		check(json.Unmarshal([]byte(call("POST", "http://"+d.address+"/v1/check/batch", `{"checks":[`+list+`]}`)), &answer))
		for _, result := range answer.Results {
			tickets = append(tickets, result.Ticket)
		}
	}
	return &load.Script{
		Protocol: load.HTTP, Decisions: 1, Status: http.StatusOK, Verdict: `"settled":true`,
		Requests: load.Shuffled(len(tickets), func(i int) (string, string) {
			return load.Post("/v1/settle", `{"ticket":"`+tickets[i]+`","cost":3}`), ""
		}),
	}
}
