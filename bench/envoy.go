package main

import (
	"encoding/binary"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/limiterd/limiterd/bench/report"
)

const (
	rlsMethod                  = "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"
	rlsConnections, rlsStreams = 4, 16
	// rlsConfig's window does not turn during a run, and its limit is out of the load's reach.
	rlsConfig = "domain: bench\ndescriptors:\n- key: remote_address\n  rate_limit: {unit: year, requests_per_unit: 4000000000}\n"
)

func (b *bench) envoy() {
	listen := freeAddress()
	d := b.start(setup{args: []string{"--rls-listen", listen, "--rls-config", filepath.Dir(b.file("bench.yaml", rlsConfig))}})
	d.admin("PATCH", "/settings", `{"anonymous_hourly": 1000000000}`)
	nginx := b.nginx()
	files := b.h2loadTrial(d, listen, "limiterd, a domain from a file", "bench", "limiterd_rls_decisions_total")
	checks := b.h2loadTrial(d, listen, "limiterd, the domain limiterd", "limiterd", "limiterd_decisions_total")
	b.compare(nginx, files, checks)
	b.AtMost("Envoy's call to a file's domain, CPU over nginx's", files.cpu.Over(nginx.cpu), 1.65)
	b.AtMost("Envoy's call to the domain limiterd, CPU over nginx's", checks.cpu.Over(nginx.cpu), 1.65)

	// h2load repeats one body, so many keys take a client of our own.
	var ours latencies
	client := dialRLS(listen)
	defer client.close()
	start := time.Now()
	client.run(identities, 0)
	rate := min(0.7*identities/time.Since(start).Seconds(), files.rate.Median()/2)
	for range min(b.rounds, 3) {
		ours.add(rate, client.run(int(rate*(6*b.duration).Seconds()), rate))
	}
	b.Table(report.Row{"", "calls/s", "p50 ms", "p99 ms", "p99.9 ms", "worst ms"}, ours.row("100,000 keys"))
	b.AtMost("Envoy's call, p99 ms at half load", ours.p99, 10)
}

// rlsCall is a gRPC message with one descriptor of one entry, remote_address. Each part is under 128 bytes.
func rlsCall(domain, ip string) []byte {
	field := func(number byte, content string) string {
		return string([]byte{number<<3 | 2, byte(len(content))}) + content
	}
	message := field(1, domain) + field(2, field(1, field(1, "remote_address")+field(2, ip)))
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

var h2loadSucceeded = regexp.MustCompile(`(\d+) succeeded, 0 failed`)

// h2loadTrial holds h2load's count against the daemon's own, since a gRPC error also has the HTTP status 200.
func (b *bench) h2loadTrial(d *daemon, listen, name, domain, metric string) *trial {
	body := b.file("call", string(rlsCall(domain, outsider)))
	send := func(amount ...string) int {
		command := exec.Command("h2load", append(amount, "-c", fmt.Sprint(rlsConnections), "-m", fmt.Sprint(rlsStreams), "-d", body,
			"-H", "content-type: application/grpc", "-H", "te: trailers", "http://"+listen+rlsMethod)...)
		output, err := command.CombinedOutput()
		match := h2loadSucceeded.FindSubmatch(output)
		expect(err == nil && match != nil, "%s: %v\n%s", command, err, output)
		return must(strconv.Atoi(string(match[1])))
	}
	const sample = 2000
	send("-n", fmt.Sprint(sample))
	decided := d.metric(metric + `\{.*outcome="allowed".*`)
	expect(decided == sample, "of %d calls to the domain %s, %.0f were allowed", sample, domain, decided)
	return &trial{name: name, server: d.server, ownTurnsOnly: true, work: func(length time.Duration) int {
		return send("-D", fmt.Sprint(max(length.Milliseconds(), 50), "ms"))
	}}
}
