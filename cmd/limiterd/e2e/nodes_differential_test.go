package e2e

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
	"github.com/limiterd/limiterd/engine/enginetest/seeded"
)

// twins is a lone node and a node on Redis, which get the same calls. Redis runs by its own clock and expires its keys.
type twins struct {
	t            *testing.T
	lone, shared *rig.Daemon
	// slowest is the longest that a pair of calls has taken, and so the most that two waits can differ by.
	slowest time.Duration
	// straddled says that a pair of calls fell in two minutes, and so maybe in two ticks of a window.
	straddled bool
}

func startTwins(t *testing.T) (*twins, *redisServer) {
	server := startRedis(t, "redis-server")
	w := &twins{t: t, lone: rig.Start(t, rig.Config{}), shared: rig.Start(t, nodeConfig(server.url()))}
	w.shared.AwaitLog("sharing limits through Redis")
	return w, server
}

func (w *twins) admin(method, path, body string) {
	w.t.Helper()
	w.pair(func(_ int, d *rig.Daemon) {
		if answer := d.Admin(method, path, body); answer.Status >= 300 {
			answer.Want(200)
		}
	})
}

func (w *twins) pair(call func(i int, d *rig.Daemon)) {
	start := time.Now()
	call(0, w.lone)
	call(1, w.shared)
	w.slowest = max(w.slowest, time.Since(start))
	w.straddled = w.straddled || start.Add(-time.Millisecond).Minute() != time.Now().Add(time.Millisecond).Minute()
}

// post wants the same answer from both, and gives their tickets.
func (w *twins) post(path string, bodies [2]string) (tickets [2]string) {
	w.t.Helper()
	var answers [2]map[string]any
	w.pair(func(i int, d *rig.Daemon) {
		answer := rig.Call(w.t, "POST", d.URL(path), bodies[i])
		answers[i] = answer.Object()
		tickets[i], _ = answers[i]["ticket"].(string)
		answers[i]["ticket"], answers[i]["status"] = tickets[i] != "", answer.Status
	})
	// An edit of a rate, made a moment apart, changes a wait by that moment times the ratio of the rates, which is 2 at most.
	for _, field := range []string{"reset", "retry_after"} {
		lone, isWait := answers[0][field].(float64)
		if shared, both := answers[1][field].(float64); isWait && both && math.Abs(lone-shared) <= 1+4*w.slowest.Seconds() {
			answers[1][field] = lone
			if message, has := answers[1]["message"].(string); has && lone != shared {
				answers[1]["message"] = strings.Replace(message, fmt.Sprint(int64(shared)), fmt.Sprint(int64(lone)), 1)
			}
		}
	}
	if !reflect.DeepEqual(answers[0], answers[1]) && !w.straddled {
		w.t.Fatalf("%s %s:\n lone %v\nRedis %v", path, bodies[0], answers[0], answers[1])
	}
	return tickets
}

func (w *twins) play(round int) {
	random := seeded.Rand(13, 1)
	var open [][2]string
	for range 700 {
		who := random.IntN(2)
		ip := fmt.Sprintf("10.%d.0.%d", round, who+1)
		switch event := random.IntN(60); {
		case event == 0:
			w.admin("PATCH", "/settings", fmt.Sprintf(`{"anonymous_hourly": %d, "publisher_rps": 0.000%d, "publisher_burst": %d}`, 5+random.IntN(20), 1+random.IntN(2), 3+random.IntN(9)))
		case event == 1:
			w.admin("PATCH", "/rules/daily", fmt.Sprintf(`{"limit": {"count": %d}}`, 2+random.IntN(9)))
		case event < 4:
			w.admin("DELETE", "/counters?identity="+[]string{"ip:" + ip, fmt.Sprint("publisher:", round, "-", who)}[event-2], "")
		case event < 12 && len(open) > 0:
			tickets, body := open[len(open)-1-random.IntN(min(len(open), 4))], `{"ticket": %q, "cost": `+strconv.Itoa(random.IntN(7))+`}`
			w.post("/v1/settle", [2]string{fmt.Sprintf(body, tickets[0]), fmt.Sprintf(body, tickets[1])})
		default:
			caller := []string{
				fmt.Sprintf(`"ip": %q`, ip), fmt.Sprintf(`"ip": %q, "session": "%d"`, ip, random.IntN(3)), fmt.Sprintf(`"ip": "2001:db8:%d:%d::1"`, round, random.IntN(3)),
				fmt.Sprintf(`"publisher": "%d-%d"`, round, who), fmt.Sprintf(`"publisher": "%d-%d", "tier": "pro"`, round, who+2),
			}[random.IntN(5)]
			body := fmt.Sprintf(`{%s, "path": %q, "cost": %d, "settle": %t, "keys": {"account": "%d-%d"}}`,
				caller, []string{"/", "/daily", "/login"}[random.IntN(3)], []int{1, 1, 1, 1, 0, 3}[random.IntN(6)], random.IntN(2) == 0, round, random.IntN(3))
			if tickets := w.post("/v1/check", [2]string{body, body}); tickets[0] != "" {
				open = append(open, tickets)
			}
		}
	}
}

func TestANodeOnRedisAnswersAsALoneNode(t *testing.T) {
	t.Parallel()
	w, _ := startTwins(t)
	w.admin("PATCH", "/settings", `{"anonymous_hourly": 12, "callers_per_site": 2, "publisher_rps": 0.0001, "publisher_burst": 8}`)
	w.admin("POST", "/tiers", `{"id": "pro", "name": "Pro", "rps": 0.0001, "burst": 40, "limits": {"daily": {"count": 30, "period": "day"}, "open": {"concurrent": 6}}}`)
	w.admin("POST", "/rules", `{"id": "daily", "path": "/daily", "limit": {"count": 4, "seconds": 86400}}`)
	w.admin("POST", "/rules", `{"id": "login", "path": "/login", "limit": {"count": 15, "seconds": 7200, "per": ["key:account"]}}`)
	// A round in which a pair of calls straddles a tick proves nothing, so it is played again with new callers.
	for round := 1; round == 1 || w.straddled; round++ {
		w.straddled = false
		w.play(round)
	}
}

func TestASlowedBucketKeepsItsKeyAsLongAsALoneNodeRemembersIt(t *testing.T) {
	t.Parallel()
	w, server := startTwins(t)
	spend := `{"publisher": "7", "cost": 1000}`
	w.admin("PATCH", "/settings", `{"publisher_hourly": null, "publisher_rps": 1, "publisher_burst": 1000}`)
	w.pair(func(_ int, d *rig.Daemon) { d.Check(spend).Want(200) })
	w.admin("PATCH", "/settings", `{"publisher_rps": 0.001}`)
	wait := w.lone.Check(spend).Want(429).Object()["retry_after"].(float64)
	rig.Eventually(t, "the key to outlive the wait", func() bool {
		left, _ := strconv.ParseFloat(server.cli("TTL", server.cli("KEYS", "limiterd:{????}:"+strings.Repeat("?", 20))), 64)
		return left > wait-120
	})
	w.shared.Check(spend).Want(429)
}
