package haproxy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
)

// newTestServer allows 3,600 an hour, on a clock that stands still.
func newTestServer(token string, ready bool) *Server {
	e := engine.New(engine.Config{Policy: policy.Default(), Counters: counter.NewTable(10_000, counter.NewSeed())})
	now := func() time.Time { return time.Date(2026, 2, 20, 14, 5, 0, 0, time.UTC) }
	g := gateway.New(gateway.Config{Engine: e, Now: now, Page: answer.DefaultPage()})
	return NewServer(Config{Gateway: g, Token: token, Ready: func() bool { return ready }})
}

// scriptedConn reads a script, and keeps what is written.
type scriptedConn struct {
	net.Conn
	script  io.Reader
	written bytes.Buffer
}

func (c *scriptedConn) Read(b []byte) (int, error)     { return c.script.Read(b) }
func (c *scriptedConn) Write(b []byte) (int, error)    { return c.written.Write(b) }
func (*scriptedConn) SetReadDeadline(time.Time) error  { return nil }
func (*scriptedConn) SetWriteDeadline(time.Time) error { return nil }

func hello(versions string, frameLimit uint64, healthCheck bool) []byte {
	var w writer
	w.begin(frameHello, 0, 0)
	w.namedText("supported-versions", versions)
	w.namedNumber("max-frame-size", typeUint32, frameLimit)
	if healthCheck {
		w.text("healthcheck")
		w.content = append(w.content, 0x10|typeBool)
	}
	w.end()
	return w.content
}

func notify(stream uint64, ip, token string, headers ...string) []byte {
	var w, lines writer
	for _, text := range append(headers, "", "") {
		lines.text(text)
	}
	w.begin(frameNotify, stream, 1)
	w.text("check")
	w.content = append(w.content, 3)
	w.text("ip")
	if addr, err := netip.ParseAddr(ip); err != nil {
		w.content = append(w.content, typeNull)
	} else {
		w.content = append(append(w.content, map[bool]byte{true: typeIPv4, false: typeIPv6}[addr.Is4()]), addr.AsSlice()...)
	}
	w.namedText("headers", string(lines.content))
	w.namedText("token", token)
	w.end()
	return w.content
}

// converse gives the server's frames as lines of text.
func converse(t testing.TB, s *Server, script io.Reader) (lines []string) {
	c := &scriptedConn{script: script}
	s.newConn(c).serve(t.Context())
	for c.written.Len() > 0 {
		f, ok := parseFrame(c.written.Next(int(binary.BigEndian.Uint32(c.written.Next(lengthBytes)))))
		line, items := fmt.Sprintf("%d/%d", f.kind, f.stream), scanner{rest: f.payload}
		for items.more() {
			if f.kind == frameAck {
				items.take(3)
			}
			if name, v := items.text(), items.value(); v.bytes != nil {
				line += fmt.Sprintf(" %s=%s", name, v.bytes)
			} else {
				line += fmt.Sprintf(" %s=%d", name, v.number)
			}
		}
		if !ok || items.failed {
			t.Fatalf("the server sent a malformed frame: %q", line)
		}
		lines = append(lines, line)
	}
	return lines
}

func script(frames ...[]byte) io.Reader { return bytes.NewReader(bytes.Join(frames, nil)) }

func TestEachPipelinedMessageGetsItsOwnAnswer(t *testing.T) {
	frames := [][]byte{hello("2.0", 16380, false)}
	for i := range 3 * maxBatch {
		frames = append(frames, notify(uint64(1000+i), "127.0.0.1", "", "x-forwarded-for", fmt.Sprint("203.0.113.", i%7)))
	}
	for name, input := range map[string]io.Reader{"at once": script(frames...), "byte by byte": iotest.OneByteReader(script(frames...))} {
		lines := converse(t, newTestServer("", true), input)
		if len(lines) != len(frames) || lines[0] != "101/0 version=2.0 max-frame-size=16380 capabilities=pipelining" {
			t.Fatalf("%s: %d frames, beginning with %q", name, len(lines), lines[0])
		}
		for i, line := range lines[1:] {
			if !strings.HasPrefix(line, fmt.Sprintf("103/%d limit=3600 remaining=%d ", 1000+i, 3599-i/7)) || !strings.HasSuffix(line, fmt.Sprint("ip:203.0.113.", i%7)) {
				t.Fatalf("%s: message %d got %q", name, i, line)
			}
		}
	}
}

func TestConversations(t *testing.T) {
	const token = "sesame"
	greeting, message := hello("1.5, 2.0", 16380, false), notify(7, "203.0.113.7", token)
	fragment := bytes.Clone(message)
	fragment[8] = 0
	cut := bytes.Clone(message[:len(message)-2])
	cut[3] -= 2
	for name, c := range map[string]struct {
		input    io.Reader
		notReady bool
		last     string
	}{
		"an IPv6 client":             {input: script(greeting, notify(1, "2001:db8::1", token)), last: "identity=ip:2001:db8::/64"},
		"a mapped IPv4 client":       {input: script(greeting, notify(1, "::ffff:203.0.113.7", token)), last: "identity=ip:203.0.113.7"},
		"a client on a unix socket":  {input: script(greeting, notify(1, "", token)), last: "identity=ip:127.0.0.1"},
		"a wrong token":              {input: script(greeting, notify(1, "203.0.113.7", "other")), last: "status=401"},
		"a wrong token costs none":   {input: script(greeting, notify(1, "203.0.113.7", ""), message), last: "remaining=3599"},
		"a health check":             {input: script(hello("2.0", 16380, true), message), last: "101/0"},
		"a health check, not ready":  {input: script(hello("2.0", 16380, true)), notReady: true, last: "not ready"},
		"another version":            {input: script(hello("12.0", 16380, false)), last: "status-code=8"},
		"too small a frame size":     {input: script(hello("2.0", 255, false)), last: "status-code=9"},
		"a message before the hello": {input: script(message), last: "status-code=4"},
		"a second hello":             {input: script(greeting, greeting), last: "status-code=4"},
		"a message that is cut":      {input: script(greeting, cut), last: "status-code=4"},
		"a fragment":                 {input: script(greeting, fragment), last: "status-code=10"},
		"HTTP":                       {input: strings.NewReader("GET / HTTP/1.1\r\n\r\n"), last: "status-code=3"},
		"a frame beyond the buffer": {
			input: script(hello("2.0", 1<<30, false), notify(1, "203.0.113.7", token, "cookie", strings.Repeat("x", 100_000))), last: "remaining=3599",
		},
	} {
		if lines := converse(t, newTestServer(token, !c.notReady), c.input); !strings.Contains(lines[len(lines)-1], c.last) {
			t.Errorf("%s: got %q, want %q in the last", name, lines, c.last)
		}
	}
}

func TestAMessageAllocatesNothing(t *testing.T) {
	c := newTestServer("sesame", true).newConn(nil)
	c.greeted = true
	message := notify(1, "203.0.113.7", "sesame", "host", "api.example", "accept", "*/*")
	for _, phase := range []string{"allowed", "denied"} {
		// The best of many runs counts, since the race detector empties pools at random. Each sends two messages.
		allocations := math.Inf(1)
		for range 1800 {
			allocations = min(allocations, testing.AllocsPerRun(1, func() {
				c.in, c.out.content = append(c.in, message...), c.out.content[:0]
				_ = c.handleFrames() // the answer is checked below
			}))
		}
		if denied := bytes.Contains(c.out.content, []byte("retry_after")); allocations != 0 || denied != (phase == "denied") {
			t.Errorf("%s: %v allocations, and the answer %q", phase, allocations, c.out.content)
		}
	}
}

func FuzzConnection(f *testing.F) {
	f.Add(notify(1, "203.0.113.7", "", "host", "a", "accept", "text/html"))
	f.Add(append(notify(300, "2001:db8::1", "x"), hello("2.0", 300, true)...))
	s := newTestServer("", true)
	f.Fuzz(func(t *testing.T, input []byte) {
		converse(t, s, script(input))
		converse(t, s, script(hello("2.0", 16380, false), input))
	})
}
