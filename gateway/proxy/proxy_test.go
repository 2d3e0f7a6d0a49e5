package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// newProxy has the default policy: 3,600 an hour, and loopback is trusted.
func newProxy(t testing.TB, upstream string) *Proxy {
	u := must(ParseUpstream(upstream))
	t.Cleanup(u.transport.CloseIdleConnections)
	e := engine.New(engine.Config{Policy: policy.Default(), Counters: counter.NewTable(1_000_000, counter.NewSeed())})
	return New(Config{Upstream: u, Gateway: gateway.New(gateway.Config{Engine: e, Now: time.Now, Page: answer.DefaultPage()})})
}

func guard(t testing.TB, app http.HandlerFunc) string { return serve(t, newProxy(t, serve(t, app))) }

// raw sends a request line's target as it is, which an http.Client would not.
func raw(t *testing.T, proxyURL, target string) (http.Header, string) {
	conn := must(net.Dial("tcp", strings.TrimPrefix(proxyURL, "http://")))
	defer conn.Close()
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: shop.example\r\n\r\n", target)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.Header, string(must(io.ReadAll(response.Body)))
}

func wantRemaining(t *testing.T, header http.Header, want string) {
	t.Helper()
	if got := strings.Join(header.Values(answer.HeaderRemaining), "|"); got != want {
		t.Errorf("remaining is %q, want %q", got, want)
	}
}

func TestTargetAndHostPassUntouched(t *testing.T) {
	url := guard(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, r.RequestURI) })
	for _, target := range []string{"//login", "/login/", "/a/../login", "/%6Cogin", "//a%2fb", "/a%2Fb|c", "/é", "/?q=1;2&b=%zz&a", "/a?"} {
		if _, got := raw(t, url, target); got != "shop.example"+target {
			t.Errorf("%s arrived as %s", target, got)
		}
	}
	if _, got := raw(t, url, "http://other.example/a?b"); got != "other.example/a?b" {
		t.Errorf("an absolute target arrived as %s", got)
	}
}

func TestOnlyATrustedPeerIsQuoted(t *testing.T) {
	p := newProxy(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header["X-Forwarded-For"], r.Header["X-Forwarded-Proto"], r.Header["X-Real-Ip"], r.Header["Accept-Encoding"])
	})))
	for peer, want := range map[string]string{
		"127.0.0.1:1":   "[198.51.100.1, 198.51.100.2, 127.0.0.1] [https] [198.51.100.2] []",
		"@":             "[198.51.100.1, 198.51.100.2, 127.0.0.1] [https] [198.51.100.2] []",
		"203.0.113.7:1": "[203.0.113.7] [http] [] []",
	} {
		r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		r.RemoteAddr = peer
		r.Header = http.Header{"X-Forwarded-For": {"198.51.100.1", "198.51.100.2"}, "X-Forwarded-Proto": {"https"}, "X-Real-Ip": {"198.51.100.2"}}
		if p.ServeHTTP(w, r); w.Body.String() != want {
			t.Errorf("from %s: %s", peer, w.Body)
		}
	}
}

func TestResponseHeaders(t *testing.T) {
	url := guard(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"] = nil
		for name, values := range r.URL.Query() {
			w.Header().Set(name, values[0])
		}
		fmt.Fprint(w, "<html>")
	})
	for i, c := range []struct{ query, remaining string }{
		{"", "3599"}, {"Cache-Control=public", ""}, {"Cache-Control=private,max-age=60", "3597"}, {"X-RateLimit-Remaining=7", "7"},
	} {
		header, _ := raw(t, url, "/?"+c.query)
		wantRemaining(t, header, c.remaining)
		if header["Content-Type"] != nil {
			t.Errorf("case %d gained a Content-Type", i)
		}
	}
}

// Each side waits for the other's last piece, so buffering in either direction would hang.
func TestEventsAndUploadsStream(t *testing.T) {
	url := guard(t, func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		w.Header().Set("Content-Type", "text/event-stream")
		_ = control.Flush()
		for lines := bufio.NewReader(r.Body); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			fmt.Fprintf(w, "data: %d\n", len(line))
			_ = control.Flush()
		}
	})
	body, upload := io.Pipe()
	response, err := http.Post(url, "", body)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	defer upload.Close()
	events := bufio.NewReader(response.Body)
	for _, size := range []int{1, 16 << 20, 2} {
		fmt.Fprintln(upload, strings.Repeat("x", size-1))
		if got := must(events.ReadString('\n')); got != fmt.Sprintf("data: %d\n", size) {
			t.Fatal(got)
		}
	}
	wantRemaining(t, response.Header, "3599")
}

func TestWebSocketIsOneRequest(t *testing.T) {
	url := guard(t, func(w http.ResponseWriter, r *http.Request) {
		conn := websocket.NetConn(r.Context(), must(websocket.Accept(w, r, nil)), websocket.MessageText)
		defer conn.Close()
		_, _ = io.Copy(conn, conn)
	})
	for _, remaining := range []string{"3599", "3598"} {
		conn, response, err := websocket.Dial(t.Context(), url, nil) //nolint:bodyclose // the library owns it
		if err != nil {
			t.Fatal(err)
		}
		wantRemaining(t, response.Header, remaining)
		for _, message := range []string{"one", "two"} {
			_ = conn.Write(t.Context(), websocket.MessageText, []byte(message))
			if _, got, err := conn.Read(t.Context()); string(got) != message {
				t.Errorf("%q, %v", got, err)
			}
		}
		_ = conn.CloseNow()
	}
}

func TestNoUpgradeToHTTP2(t *testing.T) {
	p := newProxy(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header["Upgrade"]) })))
	r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	r.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"h2c"}}
	if p.ServeHTTP(w, r); w.Body.String() != "[]" {
		t.Errorf("the app was asked to upgrade to %s", w.Body)
	}
}

func TestDeadUpstreamThenUnixSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	url := serve(t, newProxy(t, "unix:"+path))
	if header, body := raw(t, url, "/"); header.Get("Content-Type") != answer.ProblemType || !strings.Contains(body, `"status":502`) || strings.Contains(body, path) {
		t.Errorf("%v %s", header, body)
	}
	app := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "up") })}
	listener := must(net.Listen("unix", path))
	go func() { _ = app.Serve(listener) }()
	defer app.Close()
	if _, body := raw(t, url, "/"); body != "up" {
		t.Error(body)
	}
}

func TestBadUpstreams(t *testing.T) {
	for _, address := range []string{"localhost:3000", "127.0.0.1:3000", "ftp://app", "unix:", "http://", "http://app/base", "http://u:hunter2@app"} {
		if _, err := ParseUpstream(address); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

// BenchmarkProxy compares the proxy with its own forwarder alone. The client is a bare socket, and the app's
// answer is canned, so that the proxy is most of what is measured.
func BenchmarkProxy(b *testing.B) {
	app := must(net.Listen("tcp", "127.0.0.1:0"))
	defer app.Close()
	go func() {
		for conn, err := app.Accept(); err == nil; conn, err = app.Accept() {
			go func() {
				defer conn.Close()
				for buffer := make([]byte, 4096); ; {
					if _, err := conn.Read(buffer); err != nil {
						return
					}
					_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 2\r\n\r\nok")
				}
			}()
		}
	}()
	p := newProxy(b, "http://"+app.Addr().String())
	for name, handler := range map[string]http.Handler{"limiter": p, "none": p.forwarder} {
		b.Run(name, func(b *testing.B) {
			conn := must(net.Dial("tcp", strings.TrimPrefix(serve(b, handler), "http://")))
			defer conn.Close()
			buffer := make([]byte, 4096)
			for i := 0; b.Loop(); i++ {
				fmt.Fprintf(conn, "GET /search?q=a HTTP/1.1\r\nHost: a\r\nX-Forwarded-For: 10.%d.%d.%d\r\n\r\n", i>>16&1, i>>8&255, i&255)
				if n := must(conn.Read(buffer)); string(buffer[n-2:n]) != "ok" {
					b.Fatalf("%s", buffer[:n])
				}
			}
		})
	}
}
