package check

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
)

var testTime = time.Date(2026, 2, 20, 14, 5, 0, 0, time.UTC)

// listening is a server on loopback, with a clock that stands still and an allowance of two.
type listening struct {
	*testing.T
	server   *Server
	address  string
	table    *counter.Table
	listener *recordingListener
}

func newServer(t testing.TB, token string, edit func(*policy.Draft, *policy.Settings)) (*Server, *counter.Table) {
	draft, settings := policy.Default().EditAt(testTime), *policy.DefaultSettings()
	settings.AnonymousHourly, settings.ActionMessage, settings.ActionURL = new(int64(2)), `Ask "us" <b>`, "https://example.com/?a&b"
	if edit != nil {
		edit(draft, &settings)
	}
	if _, err := draft.PutSettings(settings); err != nil {
		t.Fatal(err)
	}
	p, _ := draft.Finish()
	table := counter.NewTable(1e6, counter.NewSeed())
	return NewServer(Config{
		Gateway: gateway.New(gateway.Config{
			Engine: engine.New(engine.Config{Policy: p, Counters: table}),
			Now:    func() time.Time { return testTime },
			Page:   answer.DefaultPage(),
		}),
		Token: token, Ready: func() bool { return true },
		Metrics: func(w io.Writer) error { _, err := io.WriteString(w, "up 1\n"); return err },
	}), table
}

func listen(t *testing.T, token string, edit func(*policy.Draft, *policy.Settings)) listening {
	server, table := newServer(t, token, edit)
	return listenWith(t, server, table)
}

func listenWith(t *testing.T, server *Server, table *counter.Table) listening {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &recordingListener{Listener: inner}
	go server.Serve(l) //nolint:errcheck // a failure shows in every request
	t.Cleanup(func() { _ = server.Shutdown(context.WithoutCancel(t.Context())) })
	return listening{T: t, server: server, address: l.Addr().String(), table: table, listener: l}
}

// recordingListener keeps the server's end of the last connection.
type recordingListener struct {
	net.Listener
	last atomic.Value
}

func (l *recordingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		l.last.Store(conn)
	}
	return conn, err
}

// expire runs out the deadline of the last connection, as idling would.
func (l *recordingListener) expire() { _ = l.last.Load().(net.Conn).SetReadDeadline(time.Now()) }

type reply struct {
	status int
	header http.Header
	body   string
}

// send writes a request as it is, since net/http would refuse or tidy much of what these tests send.
func (l listening) send(line, body string, headers ...string) reply {
	l.Helper()
	c, err := net.Dial("tcp", l.address)
	if err != nil {
		l.Fatal(err)
	}
	defer c.Close()
	if body != "" {
		headers = append(headers, fmt.Sprint("Content-Length: ", len(body)))
	}
	if _, err := fmt.Fprintf(c, "%s HTTP/1.1\r\n%s\r\n\r\n%s", line, strings.Join(append(headers, "Host: api.example.com"), "\r\n"), body); err != nil {
		l.Fatal(err)
	}
	response, err := http.ReadResponse(bufio.NewReader(c), nil)
	if err != nil {
		l.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		l.Fatal(err)
	}
	return reply{status: response.StatusCode, header: response.Header, body: string(text)}
}

// want checks a reply's status, a part of its body, and its four limit headers.
func (l listening) want(r reply, status int, body, limitHeaders string) {
	l.Helper()
	var values []string
	for _, name := range []string{answer.HeaderLimit, answer.HeaderRemaining, answer.HeaderReset, answer.HeaderRetryAfter} {
		values = append(values, r.header.Values(name)...)
	}
	if got := strings.Join(values, " "); r.status != status || !strings.Contains(r.body, body) || body == "" && r.body != "" || got != limitHeaders {
		l.Errorf("got %d, [%s], %.300s\nwant %d, [%s], %s", r.status, got, r.body, status, limitHeaders, body)
	}
}

func TestACheckIsAnsweredWithItsNumbers(t *testing.T) {
	l := listen(t, "", func(_ *policy.Draft, s *policy.Settings) { s.PublisherHourly, s.PublisherRPS = nil, nil })
	const check = `{"ip":"203.0.113.7","token":null,"session":"","cost":null}`
	l.want(l.send("POST /v1/check", `{"ip":"203.0.113.7","cost":0}`), 200, `"remaining":2,"reset":0}`, "2 2 0")
	l.want(l.send("POST /v1/check", check, "Content-Type: multipart/form-data; boundary=x"), 200,
		`{"allowed":true,"identity":"ip:203.0.113.7","source":"IP","limit_name":"anonymous_hourly","limit":2,"remaining":1,"reset":3660}`, "2 1 3660")
	l.want(l.send("POST /v1/check", `{"cost": 1.0, "\u0069p": "203.0.113.\u0037"}`), 200, `"remaining":0`, "2 0 3660")
	l.want(l.send("POST /v1/check", check), 429,
		`"reset":3660,"retry_after":3660,"message":"Ask \"us\" \u003cb\u003e","action_url":"https://example.com/?a&b"}`, "2 0 3660 3660")
	l.want(l.send("POST /v1/check", `{"ip":"203.0.113.8","cost":3}`), 429, "costs 3, more than the whole limit of 2", "2 2 3600 3600")
	l.want(l.send("POST /v1/check", `{"publisher":"a\"\né"}`), 200, `{"allowed":true,"identity":"publisher:a\"\né","source":"ACCESS_TOKEN"}`, "")
}

func TestBadInputNamesTheCauseAndChangesNothing(t *testing.T) {
	l := listen(t, "", nil)
	const ip = `{"ip":"203.0.113.7",`
	for _, c := range []struct {
		path, body string
		status     int
		names      string
	}{
		{"", "", 400, "not valid JSON"},
		{"", ip, 400, "not valid JSON"},
		{"", ip + `}`, 400, "not valid JSON"},
		{"", ip + `"tokn":"x",`, 400, "not valid JSON"},
		{"", ip + `"cost":01}`, 400, "not valid JSON"},
		{"", ip + `"cost":1} {`, 400, "not valid JSON"},
		{"", ip + `"cost":1} "`, 400, "not valid JSON"},
		{"", ip + `"path":` + strings.Repeat("[", 60_000), 400, "not valid JSON"},
		{"", `[]`, 422, "must be an object"},
		{"", `{}`, 422, "body.ip"},
		{"", `{"token":"unknown"}`, 422, "body.ip"},
		{"", `{"ip":"203.0.113.256"}`, 422, "body.ip"},
		{"", `{"ip":"nowhere","publisher":"p"}`, 422, "body.ip"},
		{"", ip + `"tokn":"x"}`, 422, "body.tokn"},
		{"", ip + `"Token":"x"}`, 422, "body.Token"},
		{"", ip + `"publisher":12345}`, 422, "body.publisher"},
		{"", ip + `"publisher":"` + strings.Repeat("p", 257) + `"}`, 422, "body.publisher"},
		{"", ip + "\"publisher\":\"\xff\"}", 422, "body.publisher"},
		{"", ip + `"cost":-1}`, 422, "body.cost"},
		{"", ip + `"cost":1.5}`, 422, "body.cost"},
		{"", ip + `"cost":"1"}`, 422, "body.cost"},
		{"", ip + `"cost":1000000001}`, 422, "body.cost"},
		{"", ip + `"cost":1e999}`, 422, "body.cost"},
		{"", ip + `"path":"` + strings.Repeat("x", 3<<20) + `"}`, 413, "64 KiB"},
		{"", ip + `"customer":"nobody"}`, 422, "body.customer"},
		{"", ip + `"publisher":"p","tier":"none"}`, 422, "body.tier"},
		{"", ip + `"settle":"yes"}`, 422, "body.settle"},
		{"", ip + `"keys":["a"]}`, 422, "body.keys"},
		{"", ip + `"keys":{"account":7}}`, 422, "body.keys"},
		{"", ip + `"keys":{` + strings.Repeat(`"a":"b",`, 32) + `"c":"d"}}`, 422, "at most 32 entries"},
		{"", ip + `"headers":{"X-Plan":"` + strings.Repeat("x", 1025) + `"}}`, 422, "body.headers.X-Plan"},
		{"", ip + `"raw_headers":["Accept"]}`, 422, "body.raw_headers"},
		{"/batch", `{}`, 422, "body.checks"},
		{"/batch", `{"checks":{}}`, 422, "body.checks"},
		{"/batch", `{"checks":[` + ip + `"cost":1}],"more":1}`, 422, "body.more"},
		{"/batch", `{"checks":[` + ip + `"cost":1},]}`, 400, "not valid JSON"},
		{"/batch", `{"checks":[` + strings.Repeat(ip+`"cost":1},`, 1000) + `{}]}`, 413, "at most 1000"},
		{"/batch", strings.Repeat(" ", 4<<20+1), 413, "4 MiB"},
		{"/nowhere", `{}`, 404, "no such path"},
	} {
		r := l.send("POST /v1/check"+c.path, c.body)
		if l.want(r, c.status, c.names, ""); r.header.Get("Content-Type") != answer.ProblemType || l.table.Len() != 0 {
			t.Errorf("%.60s: the answer is %s, and there are %d entries", c.body, r.header.Get("Content-Type"), l.table.Len())
		}
	}
	l.want(l.send("GET /v1/check", ""), 405, "POST", "")
	l.want(l.send("POST /v1/check", "{}", "X-Big: "+strings.Repeat("x", 64<<10)), 413, "headers", "")
}

func TestABatchIsDecidedInOrderAroundItsBadItems(t *testing.T) {
	l := listen(t, "", nil)
	const good = `{"ip":"203.0.113.7"}`
	huge := `{"ip":"203.0.113.7","path":"` + strings.Repeat("x", 64<<10) + `"}`
	r := l.send("POST /v1/check/batch", `{"checks":[`+good+`,{"ip":"203.0.113.7","cost":-1},7,{},`+huge+`,`+good+`,`+good+`]}`)
	var batch struct{ Results []answer.Result }
	if err := json.Unmarshal([]byte(r.body), &batch); err != nil || r.status != 200 {
		t.Fatal(err, r)
	}
	var got []string
	for _, result := range batch.Results {
		got = append(got, fmt.Sprintf("%v %d %.8s", result.Allowed, result.Remaining, result.Error))
	}
	if want := "true 1 |false 0 cost: mu|false 0 a check |false 0 ip: is r|false 0 the body|true 0 |false 0 "; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
	l.want(l.send("POST /v1/check/batch", `{"checks":[]}`), 200, `{"results":[]}`, "")
}

func TestTheCheckTokenGuardsAllButHealth(t *testing.T) {
	l := listen(t, "secret", nil)
	for _, line := range []string{"POST /v1/check", "POST /v1/check/batch", "GET /v1/auth", "GET /v1/auth-nginx", "GET /v1/denied", "GET /metrics"} {
		l.want(l.send(line, "", "X-Limiterd-Token: wrong"), 401, "X-Limiterd-Token", "")
	}
	l.want(l.send("GET /v1/auth", "", "Authorization: Bearer secret"), 401, "X-Limiterd-Token", "")
	l.want(l.send("GET /v1/auth", "", "X-Limiterd-Token: secret", "X-Limiterd-Token: the end user's"), 200, "", "2 1 3660")
	l.want(l.send("GET /metrics", "", "Authorization: Bearer secret"), 200, "up 1", "")
	l.want(l.send("GET /healthz", ""), 200, "ok", "")
	l.want(l.send("GET /readyz", ""), 200, "ok", "")
}
