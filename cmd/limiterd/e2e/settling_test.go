package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
	"github.com/limiterd/limiterd/ratelimit"
)

// meteredApp says whom it was told is calling, and names the cost that the query asks for.
func meteredApp(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	w.Header()[ratelimit.HeaderCost] = query["header"]
	if query.Has("trailer") {
		w.Header().Set("Trailer", ratelimit.HeaderCost)
		defer func() { w.Header()[ratelimit.HeaderCost] = query["trailer"] }()
	}
	if query.Has("fail") {
		w.WriteHeader(http.StatusBadGateway)
	}
	fmt.Fprint(w, r.Header.Values(ratelimit.HeaderIdentity))
	if query.Has("stream") {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

// behindProxyAndMiddleware runs a test against each of the two ways in that settle by themselves.
func behindProxyAndMiddleware(t *testing.T, test func(t *testing.T, d *rig.Daemon, url string)) {
	t.Run("proxy", func(t *testing.T) {
		app := httptest.NewServer(http.HandlerFunc(meteredApp))
		t.Cleanup(app.Close)
		d := rig.Start(t, rig.Config{Args: []string{"--upstream", app.URL, "--proxy-listen", "127.0.0.1:0"}})
		test(t, d, "http://"+d.ProxyListen)
	})
	t.Run("middleware", func(t *testing.T) {
		d := rig.Start(t, rig.Config{})
		app := httptest.NewServer(newGoClient(t, d.Listen).Middleware(http.HandlerFunc(meteredApp)))
		t.Cleanup(app.Close)
		test(t, d, app.URL)
	})
}

func TestTheAppNamesTheCostAfterwards(t *testing.T) {
	behindProxyAndMiddleware(t, func(t *testing.T, d *rig.Daemon, url string) {
		d.Admin("PATCH", "/settings", `{"refund_server_errors": true}`).Want(200)
		for _, c := range []struct{ query, remaining string }{
			{"header=100", "3599"}, {"trailer=50", "3499"}, {"header=9&fail", "3449"}, {"header=many", "3449"}, {"header=0", "3448"}, {"", "3448"},
		} {
			response, err := http.Get(url + "/?" + c.query)
			if err != nil {
				t.Fatal(err)
			}
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
			if response.Header.Get("X-RateLimit-Remaining") != c.remaining || response.Header[ratelimit.HeaderCost] != nil || len(response.Trailer) > 0 {
				t.Errorf("%s: %v %v", c.query, response.Header, response.Trailer)
			}
		}
	})
}

func TestProxyAndMiddlewareReadTheEndUserAlike(t *testing.T) {
	behindProxyAndMiddleware(t, func(t *testing.T, d *rig.Daemon, url string) {
		d.Admin("PATCH", "/settings", `{"token_header": "X-Api-Key", "token_query": "key", "client_ip_header": "CF-Connecting-IP"}`).Want(200)
		d.Admin("POST", "/rules", `{"id": "deletes", "methods": ["DELETE"], "limit": {"count": 0}}`).Want(201)
		token := d.Admin("POST", "/tokens", `{"publisher": "a b"}`).Want(201).Object()["token"].(string)
		for _, c := range []struct {
			method, query string
			headers       []string
			caller, limit string
		}{
			{"GET", "", []string{"X-Api-Key", "junk", "Authorization", "Bearer " + token}, "[publisher:a%20b]", ""},
			{"GET", "key=" + token, []string{"X-Api-Key", "junk"}, "[publisher:a%20b]", ""},
			{"GET", "", []string{"X-Limiterd-Identity", "customer:acme", "CF-Connecting-IP", "203.0.113.9"}, "[ip:203.0.113.9]", "3600"},
			{"OPTIONS", "", nil, "[ip:127.0.0.1]", "3600"},
			{"OPTIONS", "", []string{"Access-Control-Request-Method", "PUT"}, "[ip:127.0.0.1]", "18000"},
		} {
			r := rig.Call(t, c.method, url+"/?"+c.query, nil, c.headers...).Want(200)
			if r.Body != c.caller || c.limit != "" && r.Header.Get("X-RateLimit-Limit") != c.limit {
				t.Errorf("%+v: %s %v", c, r.Body, r.Header)
			}
		}
		rig.Call(t, "POST", url, nil, "X-HTTP-Method-Override", "DELETE").Want(429)
	})
}

func TestAStreamKeepsItsSlotPastTheTicketsLifetime(t *testing.T) {
	behindProxyAndMiddleware(t, func(t *testing.T, d *rig.Daemon, url string) {
		d.Admin("PATCH", "/settings", `{"ticket_seconds": 3}`).Want(200)
		d.Admin("POST", "/rules", `{"id": "one", "limit": {"concurrent": 1}}`).Want(201)
		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url+"/?stream", nil)
		stream, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer stream.Body.Close()

		// This later ticket is never renewed. Once it has lapsed, so would the stream's have.
		forgotten := map[string]any{"ip": "203.0.113.7"}
		d.Check(forgotten).Want(200)
		rig.Eventually(t, "a ticket to lapse", func() bool { return d.Check(forgotten).Status == 200 })
		rig.Call(t, "GET", url, nil).Want(429)
		d.Admin("PATCH", "/settings", `{"ticket_seconds": 600}`).Want(200)
		leave()
		rig.Eventually(t, "the slot to come free", func() bool { return rig.Call(t, "GET", url, nil).Status == 200 })
		rig.Call(t, "GET", url, nil).Want(200)
	})
}

func TestGoClientSettles(t *testing.T) {
	d := rig.Start(t, rig.Config{})
	d.Admin("POST", "/rules", `{"id": "login", "limit": {"count": 5, "seconds": 3600, "per": ["key:account"]}}`).Want(201)
	client := newGoClient(t, d.Listen)
	login := ratelimit.Request{IP: "203.0.113.7", Keys: map[string]string{"account": "ann"}, Settle: true}
	result, err := client.Check(t.Context(), login)
	if err != nil {
		t.Fatal(err)
	}
	settlement := ratelimit.Settlement{Ticket: result.Ticket, Cost: new(int64(3))}
	for _, want := range []bool{true, false} {
		if settled, err := client.Settle(t.Context(), settlement); settled != want || err != nil {
			t.Errorf("%v, %v; want %v", settled, err, want)
		}
	}
	login.IP = "203.0.113.8"
	if result, err := client.Check(t.Context(), login); result.Remaining != 1 || err != nil {
		t.Errorf("%+v, %v", result, err)
	}
	if _, err := client.Settle(t.Context(), ratelimit.Settlement{Ticket: "made-up"}); !errors.Is(err, ratelimit.ErrInvalid) {
		t.Errorf("a made-up ticket: %v", err)
	}
	d.Stop()
	if _, err := client.Settle(t.Context(), settlement); !errors.Is(err, ratelimit.ErrUnavailable) {
		t.Errorf("with the daemon down: %v", err)
	}
}

func TestAGoCallerThatGivesUpLeavesNoSlotTaken(t *testing.T) {
	d := rig.Start(t, rig.Config{})
	d.Admin("POST", "/rules", `{"id": "one", "path": "/slow", "limit": {"concurrent": 1}}`).Want(201)
	d.Signal(syscall.SIGSTOP)
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	_, err := newGoClient(t, d.Listen).Check(ctx, ratelimit.Request{IP: "203.0.113.7", Path: "/slow"})
	if d.Signal(syscall.SIGCONT); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	rig.Eventually(t, "the check to be counted", func() bool {
		return d.Check(map[string]any{"ip": "203.0.113.7", "cost": 0}).Header.Get("X-RateLimit-Remaining") == "3599"
	})
	rig.Eventually(t, "its slot to come free", func() bool { return d.Check(map[string]any{"ip": "203.0.113.7", "path": "/slow"}).Status == 200 })
}
