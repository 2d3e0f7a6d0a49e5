package main

import (
	"regexp"
	"strconv"

	"github.com/limiterd/limiterd/bench/load"
	"github.com/limiterd/limiterd/bench/report"
)

// sharedCounters puts Redis on the load's core, unless there is a third. A
// node that finds Redis slow decides alone, which would be a fast wrong answer
// here: hence the long timeout, and the look at the log.
func (b *bench) sharedCounters() {
	redis := b.startRedis(b.cores[1])
	d := b.start(setup{args: []string{"--redis", "redis://" + redis.address, "--redis-timeout", "5s"}})
	d.proveLimit(checks(1, theOutsider), 0)
	d.admin("POST", "/bindings/import", bindingList(1000, 1000))

	single := checks(identities, byAddress)
	nginx, ours := b.nginx(), d.trial("limiterd on Redis", single)
	b.compare(nginx, ours, d.coldTrial("limiterd on Redis, batches", batches(identities, byAddress)))
	b.AtLeast("one node on Redis, rate over nginx's", ours.rate.Over(nginx.rate), 0.6)

	callsEach := func(script *load.Script) report.Series {
		const requests = 20_000
		before := scriptCalls(redis)
		expect(d.count(script, requests) == requests, "some answers were wrong")
		return report.Series{(scriptCalls(redis) - before) / requests}
	}
	// The node's own housekeeping makes a few calls meanwhile.
	const housekeeping = 0.01
	b.AtMost("Redis calls a decision", callsEach(single), 1+housekeeping)
	b.AtMost("Redis calls a decision, caller known to be denied", callsEach(denied(checks(1, theOutsider))), housekeeping)
	b.AtMost("Redis calls a decision, customers below their valves", callsEach(checks(1000, byBinding(1000))), housekeeping)
	expect(!d.logged("redis_degraded"), "the node decided without Redis")
}

// scriptCalls is how many Lua scripts Redis has run.
func scriptCalls(redis *server) (calls float64) {
	for _, match := range regexp.MustCompile(`cmdstat_eval\w*:calls=(\d+)`).FindAllStringSubmatch(redisCLI(redis, "info", "commandstats"), -1) {
		calls += must(strconv.ParseFloat(match[1], 64))
	}
	return calls
}
