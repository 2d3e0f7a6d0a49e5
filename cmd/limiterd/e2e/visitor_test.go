package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// visitor is an end user with a loopback address of its own, as the proxy in front of it sees it.
type visitor struct {
	t         *testing.T
	ip, proxy string
	dialer    *net.Dialer
	client    *http.Client
	faults    []string
	slowest   time.Duration
}

type visit struct {
	status int
	header http.Header
	body   string
	took   time.Duration
}

func newVisitor(t *testing.T, ip, proxy string) *visitor {
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(ip)}}
	transport := &http.Transport{DialContext: dialer.DialContext}
	t.Cleanup(transport.CloseIdleConnections)
	return &visitor{t: t, ip: ip, proxy: proxy, dialer: dialer, client: &http.Client{Transport: transport, Timeout: time.Minute}}
}

// send makes a request, such as "GET /a", and expects a status. Headers are pairs of name and value.
func (v *visitor) send(status int, line, body string, headers ...string) visit {
	v.t.Helper()
	method, target, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(v.t.Context(), method, "http://"+v.proxy+target, strings.NewReader(body))
	if err != nil {
		v.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	start := time.Now()
	response, err := v.client.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	took := time.Since(start)
	v.slowest = max(v.slowest, took)
	v.expect(response.StatusCode == status, "%s %.100q: status %d, want %d: %.200s", line, headers, response.StatusCode, status, answer)
	return visit{status: response.StatusCode, header: response.Header, body: string(answer), took: took}
}

func (v *visitor) get(status int, target string, headers ...string) visit {
	v.t.Helper()
	return v.send(status, "GET "+target, "", headers...)
}

// sendAndHangUp shuts the sending side after the request, as netcat does, and returns whatever comes back.
func (v *visitor) sendAndHangUp(request string) string {
	v.t.Helper()
	start := time.Now()
	conn, err := v.dialer.Dial("tcp", v.proxy)
	if err != nil {
		v.t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(start.Add(time.Minute))
	_, _ = io.WriteString(conn, request)
	_ = conn.(*net.TCPConn).CloseWrite()
	answer, _ := io.ReadAll(conn) // a reset is an answer too
	v.slowest = max(v.slowest, time.Since(start))
	return string(answer)
}

// spend uses up an allowance of n.
func (v *visitor) spend(n int, headers ...string) {
	v.t.Helper()
	for range n {
		v.get(200, "/", headers...)
	}
}

func (v *visitor) expect(ok bool, format string, args ...any) {
	if !ok {
		v.faults = append(v.faults, fmt.Sprintf(format, args...))
	}
}

// expectHeader wants exactly one line of the header, or none for "".
func (v *visitor) expectHeader(got visit, name, want string) {
	lines := got.header.Values(name)
	v.expect(strings.Join(lines, "|") == want && (want != "" || lines == nil), "%s is %q, want %q", name, lines, want)
}

func (v *visitor) expectBody(got visit, want string) {
	v.expect(strings.Contains(got.body, want), "no %q in %.300q", want, got.body)
}

// visitors hands out addresses, so that no story meets the counts of another.
type visitors struct {
	proxy string
	last  int
	// deniedWebSocket is the status of a denied WebSocket, if it cannot be 429.
	deniedWebSocket int
}

// run tells a story with a new visitor. The documented configs let a request through uncounted when limiterd
// takes 80 ms, as it may on a busy machine, so a story that failed after such a delay starts again.
func (vs *visitors) run(t *testing.T, name string, story func(v *visitor)) {
	t.Run(name, func(t *testing.T) {
		for attempt := 1; ; attempt++ {
			vs.last++
			v := newVisitor(t, fmt.Sprintf("127.1.%d.%d", vs.last/200, vs.last%200+1), vs.proxy)
			story(v)
			if v.faults == nil {
				return
			}
			if v.slowest < 75*time.Millisecond || attempt == 20 {
				t.Fatal(strings.Join(v.faults, "\n"))
			}
		}
	})
}
