package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/limiterd/limiterd/bench/report"
)

const (
	ingestCustomers = 1000
	linesInSlot     = 50_000
)

// ingest streams logs that are made as they are sent, so that a hundred million lines need no disk.
// The default -duration gives 10 and 100 million lines, and a shorter one fewer.
func (b *bench) ingest() {
	rows := []report.Row{{"lines", "lines/s", "peak resident MB", "checks meanwhile", "slowest check ms"}}
	var rates, peaks []report.Series
	for _, slots := range []int{200, 2000} {
		slots = max(int(time.Duration(slots)*min(b.duration, time.Second/2)/(time.Second/2)), 1)
		d := b.start(setup{cores: b.cores[:2]})
		var ranges strings.Builder
		for n := range ingestCustomers {
			fmt.Fprintf(&ranges, "10.%d.%d.0/24,Customer %d\n", n>>8, n&255, n)
		}
		d.admin("POST", "/bindings/import", ranges.String())
		d.admin("POST", "/rules", `{"path":"/health","exempt":true}`)

		stop := checkMeanwhile(d)
		ms := milliseconds(func() { sendLog(d, slots) })
		checks, slowest := stop()
		rate, peak := report.Series{float64(slots*linesInSlot) / ms * 1000}, report.Series{must(d.PeakResident()) / 1e6}
		rows, rates, peaks = append(rows, report.Row{slots * linesInSlot, rate, peak, checks, report.Series{slowest}}), append(rates, rate), append(peaks, peak)
		check(d.Stop())
	}
	b.Table(rows...)
	b.AtLeast("ingest, lines a second", rates[1], million)
	b.AtMost("ingest, peak resident MB", peaks[1], 200)
	b.AtMost("ingest, memory for ten times the lines", peaks[1].Over(peaks[0]), 1.5)
}

// sendLog ingests so many 5-minute slots, up to now, in which every request is a customer's.
func sendLog(d *daemon, slots int) {
	const layout = "02/Jan/2006:15:04"
	var template []byte
	for n := range linesInSlot {
		customer := n * 7919 % ingestCustomers
		template = fmt.Appendf(template, `10.%d.%d.%d - - [%s:%02d +0000] "GET /v2/packages/%d HTTP/1.1" 200 5120 "-" "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"`+"\n",
			customer>>8, customer&255, n%251, layout, n*60/linesInSlot, n%5000)
	}
	log, sender := io.Pipe()
	go func() {
		defer sender.Close()
		start := time.Now().UTC()
		for slot := range slots {
			minute := start.Add(time.Duration(slot-slots) * 5 * time.Minute).Format(layout)
			if _, err := sender.Write(bytes.ReplaceAll(template, []byte(layout), []byte(minute))); err != nil {
				return // the request has failed, and says why
			}
		}
	}()
	lines := slots * linesInSlot
	request := must(http.NewRequest(http.MethodPost, d.adminURL("/usage/ingest?source=cdn&all=true"), log))
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := (&http.Client{Timeout: 10 * time.Minute}).Do(request)
	check(err)
	defer response.Body.Close()
	var added struct {
		Requests int
		Detail   string
	}
	check(json.NewDecoder(response.Body).Decode(&added))
	expect(added.Requests == lines, "ingest added %d of %d lines: %s", added.Requests, lines, added.Detail)
}

// checkMeanwhile sends a check every 10 ms until stop is called, or one fails.
func checkMeanwhile(d *daemon) (stop func() (checks int, slowestMS float64)) {
	var checks int
	var slowest time.Duration
	done, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		for ticks := time.Tick(10 * time.Millisecond); ; checks++ {
			select {
			case <-done:
				ended <- nil
				return
			case <-ticks:
			}
			start := time.Now()
			response, err := http.Post("http://"+d.address+"/v1/check", "application/json", strings.NewReader(`{"ip":"10.0.0.1"}`))
			if err != nil {
				ended <- err
				return
			}
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
			slowest = max(slowest, time.Since(start))
		}
	}()
	return func() (int, float64) {
		close(done)
		check(<-ended)
		return checks, slowest.Seconds() * 1000
	}
}
