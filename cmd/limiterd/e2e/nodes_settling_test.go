package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
	"github.com/limiterd/limiterd/ratelimit"
)

func TestAStreamThatEndsWhileRedisIsAwayIsChargedOnce(t *testing.T) {
	t.Parallel()
	mayEnd := make(chan struct{}, 1)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Trailer", ratelimit.HeaderCost)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-mayEnd:
			w.Header().Set(ratelimit.HeaderCost, "500")
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(app.Close)
	server := startRedis(t, "redis-server")
	config := nodeConfig(server.url(), "--redis-timeout", "1s", "--upstream", app.URL, "--proxy-listen", "127.0.0.1:0")
	d := rig.Start(t, config)
	d.Admin("POST", "/tiers", `{"name": "llm", "limits": {"tokens": {"count": 9000, "seconds": 3600}, "streams": {"concurrent": 1}}}`).Want(201)
	d.Admin("POST", "/customers", `{"name": "acme", "tier": "llm", "state": "ENFORCEMENT"}`).Want(201)
	d.Admin("POST", "/bindings", `{"cidr": "127.0.0.1", "customer": "acme"}`).Want(201)
	n := &nodeSet{t: t, all: []*rig.Daemon{d}}

	// A paused Redis runs the settle that it never answered, and one that is killed forgets the ticket.
	for i, outage := range []struct{ begin, end func() }{
		{func() { server.Signal(syscall.SIGSTOP) }, func() { server.Signal(syscall.SIGCONT) }},
		{func() { server.Kill() }, server.start},
	} {
		n.awaitSharing(true)
		response, err := http.Get("http://" + d.ProxyListen)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatal(response, err)
		}
		outage.begin()
		mayEnd <- struct{}{}
		if _, err := io.Copy(io.Discard, response.Body); err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		outage.end()

		used := 500 * (i + 1)
		n.awaitUsage(int64(used))
		n.awaitSharing(true)
		rig.Eventually(t, "the slot to be free", func() bool { return d.Check(`{"customer": "acme", "cost": 0}`).Status == 200 })
		// Some of the window may be lost with Redis, but none of it is counted twice.
		left := d.Admin("GET", "/counters?identity=customer:acme&limit_name=tier:tokens", nil).Want(200).Items()[0]["remaining"].(float64)
		if int(left) < 9000-used || left > 8501 {
			t.Errorf("%v of 9000 are left after %d were used", left, used)
		}
	}
}
