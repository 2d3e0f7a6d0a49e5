package torture

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// startProxy starts a daemon with all three listeners, before an app that answers anything. A rule blocks /blocked.
func startProxy(t *testing.T, config rig.Config) *rig.Daemon {
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	t.Cleanup(app.Close)
	config.Args = append(config.Args, "--upstream", app.URL, "--proxy-listen", "127.0.0.1:0")
	d := rig.Start(t, config)
	d.Admin("POST", "/rules", `{"path":"/blocked","limit":{"count":0,"seconds":60}}`).Want(201)
	d.Admin("POST", "/rules", `{"path":"/healthz","exempt":true}`).Want(201)
	return d
}

// listeners each answer GET /healthz.
func listeners(d *rig.Daemon) map[string]string {
	return map[string]string{"check": d.Listen, "admin": d.AdminListen, "proxy": d.ProxyListen}
}

const health = "GET /healthz HTTP/1.1\r\nHost: h\r\n\r\n"

func dial(t *testing.T, address, text string) net.Conn {
	t.Helper()
	c, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { c.Close() })
	_, err = io.WriteString(c, text)
	must(t, err)
	return c
}

func statusFrom(t *testing.T, c net.Conn) int {
	t.Helper()
	must(t, c.SetReadDeadline(time.Now().Add(time.Minute)))
	response, err := http.ReadResponse(bufio.NewReader(c), nil)
	must(t, err)
	must(t, response.Body.Close())
	return response.StatusCode
}

func wantWorking(t *testing.T, d *rig.Daemon) {
	t.Helper()
	for name, address := range listeners(d) {
		c := dial(t, address, health)
		if status := statusFrom(t, c); status != 200 {
			t.Errorf("the %s listener answers a new client with %d", name, status)
		}
		c.Close()
	}
	d.Admin("PATCH", "/settings", fmt.Sprintf(`{"action_message":"%d"}`, time.Now().UnixNano())).Want(200)
}

func TestManyConnections(t *testing.T) {
	t.Parallel()
	n := sized(300, 10_000)
	for _, name := range []string{"check", "admin", "proxy"} {
		d := startProxy(t, rig.Config{})
		withinCap := capMemory(t, d, sized(256, 1536)*mib)
		wantWorking(t, d)
		before := scrape(t, d)
		conns := make([]net.Conn, n)
		for i := range conns {
			conns[i] = dial(t, listeners(d)[name], health)
			if status := statusFrom(t, conns[i]); status != 200 {
				t.Fatalf("connection %d to the %s listener got %d", i, name, status)
			}
		}
		wantWorking(t, d)
		withinCap()
		t.Logf("%d connections to the %s listener: %.0f MiB resident", n, name, memory(t, d.PID(), "RssAnon"))
		for _, c := range conns {
			c.Close()
		}
		rig.Eventually(t, "the connections to be let go", func() bool {
			return scrape(t, d)["process_open_fds"] < before["process_open_fds"]+20
		})
		d.Stop()
	}
}

func TestRunningOutOfDescriptorsIsOutlasted(t *testing.T) {
	t.Parallel()
	d := startProxy(t, rig.Config{})
	wantWorking(t, d)
	const most = 64
	setLimit(t, d.PID(), "nofile", most)
	var conns []net.Conn
	for _, address := range listeners(d) {
		for range most {
			conns = append(conns, dial(t, address, ""))
		}
	}
	rig.Eventually(t, "the descriptors to run out", func() bool { return strings.Contains(d.Log(), "too many open files") })
	// The test's own connection is open already.
	d.Admin("POST", "/customers", `{"name":"acme"}`).Want(201)
	for _, c := range conns {
		c.Close()
	}
	rig.Eventually(t, "the proxy to reach its app", func() bool { return rig.Call(t, "GET", "http://"+d.ProxyListen+"/healthz", nil).Status == 200 })
	wantWorking(t, d)
	d.Stop()
}

// A slowClient opens with some text, and then drips more. A deaf one sends as fast as it can, until the answers
// that it does not read have blocked the connection.
type slowClient struct {
	name, address, opening, drip string
	deaf                         bool
	within                       time.Duration
}

// outstays says whether the connection is still open well after it should have been closed.
func (s slowClient) outstays(c net.Conn) (time.Duration, bool) {
	began := time.Now()
	_ = c.SetDeadline(began.Add(s.within + time.Minute))
	var err error
	if s.drip == "" {
		_, err = io.Copy(io.Discard, c)
	}
	for ; s.drip != "" && err == nil; _, err = io.WriteString(c, s.drip) {
		if !s.deaf {
			time.Sleep(200 * time.Millisecond)
		}
	}
	return time.Since(began), errors.Is(err, os.ErrDeadlineExceeded)
}

func TestSlowClientsAreDroppedAndHoldNobodyUp(t *testing.T) {
	t.Parallel()
	d := startProxy(t, rig.Config{Args: []string{"--portal-listen", "127.0.0.1:0", "--portal-url", "https://usage.example.com"}})
	post := func(path string) string {
		return "POST " + path + " HTTP/1.1\r\nHost: h\r\nContent-Length: 60000\r\n\r\n"
	}
	clients := []slowClient{
		{name: "check: a slow body", address: d.Listen, opening: post("/v1/check"), drip: " ", within: 10 * time.Second},
		{name: "admin: a slow sign-in", address: d.AdminListen, opening: post("/api/v1/session"), drip: " ", within: 10 * time.Second},
		{name: "proxy: a slow body that is denied", address: d.ProxyListen, opening: post("/blocked"), drip: " ", within: 10 * time.Second},
		{name: "proxy: denials that are not read", address: d.ProxyListen, drip: "GET /blocked HTTP/1.1\r\nHost: h\r\nAccept: text/html\r\n\r\n", deaf: true, within: 10 * time.Second},
	}
	addresses := listeners(d)
	addresses["portal"] = d.AwaitLog("ready")["portal_listen"].(string)
	for name, address := range addresses {
		clients = append(clients, slowClient{name: name + ": slow headers", address: address, opening: "GET /healthz HTTP/1.1\r\nX: ", drip: "x", within: 10 * time.Second})
		if long() {
			clients = append(clients,
				slowClient{name: name + ": silent", address: address, within: 5 * time.Minute},
				slowClient{name: name + ": idle", address: address, opening: health, within: 5 * time.Minute})
		}
	}
	if long() {
		clients = append(clients,
			slowClient{name: "admin: a slow body with no token", address: d.AdminListen, opening: post("/api/v1/usage/import"), drip: " ", within: time.Minute},
			slowClient{name: "admin: answers that are not read", address: d.AdminListen, drip: "GET /api/v1/openapi.json HTTP/1.1\r\nHost: h\r\n\r\n", deaf: true, within: 15 * time.Minute},
			slowClient{name: "check: answers that are not read", address: d.Listen, drip: "GET /metrics HTTP/1.1\r\nHost: h\r\n\r\n", deaf: true, within: 5 * time.Minute})
	}
	var waiting sync.WaitGroup
	defer waiting.Wait()
	for _, s := range clients {
		c := dial(t, s.address, s.opening)
		waiting.Go(func() {
			if held, outstayed := s.outstays(c); outstayed {
				t.Errorf("%s: still connected after %v", s.name, held)
			} else {
				t.Logf("%s: dropped after %v", s.name, held.Round(time.Second))
			}
		})
	}
	// An upload that stalls holds no lock.
	dial(t, d.AdminListen, strings.Replace(post("/api/v1/bindings/import"), "Host:", "Authorization: Bearer "+rig.AdminToken+"\r\nHost:", 1))
	wantWorking(t, d)
	d.Admin("POST", "/bindings/import", "customer,cidr\nAcme,198.51.100.0/24\n").Want(200)
}
