package check

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/enginetest/seeded"
	"github.com/limiterd/limiterd/engine/policy"
)

const health = "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"

// caller is one connection, kept for several requests.
type caller struct {
	*testing.T
	net.Conn
	in *bufio.Reader
}

func (l listening) dial() caller {
	c, err := net.Dial("tcp", l.address)
	if err != nil {
		l.Fatal(err)
	}
	l.Cleanup(func() { c.Close() })
	_ = c.SetDeadline(time.Now().Add(time.Minute))
	return caller{l.T, c, bufio.NewReader(c)}
}

func (c caller) say(text string) caller {
	c.Helper()
	if _, err := io.WriteString(c, text); err != nil {
		c.Error(err)
	}
	return c
}

func (c caller) hears(status int) (body string, closing bool) {
	c.Helper()
	response, err := http.ReadResponse(c.in, nil)
	if err != nil || response.StatusCode != status {
		c.Fatalf("got %+v, %v; want %d", response, err, status)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text), response.Close
}

func (c caller) isClosed() {
	c.Helper()
	if rest, err := io.ReadAll(c.in); err != nil || len(rest) > 0 {
		c.Errorf("got %q, %v; want the end", rest, err)
	}
}

func TestPipelinedRequestsAreEachDecidedOnceHoweverTheyAreCut(t *testing.T) {
	const requests = 2000
	l := listen(t, "", func(_ *policy.Draft, s *policy.Settings) { s.AnonymousHourly = new(int64(1e6)) })
	random := seeded.Rand(1, 2)
	var stream strings.Builder
	for range requests {
		body := `{"ip":"203.0.113.7"` + strings.Repeat(" ", random.IntN(1<<random.IntN(16))) + `}`
		switch stream.WriteString("POST /v1/check HTTP/1.1\r\nHost: x\r\n"); random.IntN(3) {
		case 0:
			fmt.Fprintf(&stream, "Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(body), body)
		case 1:
			fmt.Fprintf(&stream, "Content-Length: %d\r\n\r\n%s\r\n", len(body), body)
		default:
			fmt.Fprintf(&stream, "Content-Length: %d\r\n\r\n%s", len(body), body)
		}
	}
	c := l.dial()
	go func() {
		for rest := stream.String(); rest != ""; {
			n := min(1+random.IntN(1<<random.IntN(16)), len(rest))
			c.say(rest[:n])
			rest = rest[n:]
		}
	}()
	for n := range requests {
		if body, _ := c.hears(200); !strings.Contains(body, fmt.Sprintf(`"remaining":%d,`, 1_000_000-1-n)) {
			t.Fatalf("answer %d: %s", n, body)
		}
	}
}

func TestAnswersWaitForAClientThatReadsLate(t *testing.T) {
	body := `{"checks":[` + strings.Repeat(`{"ip":"203.0.113.7"},`, 999) + `{}]}`
	c := listen(t, "", nil).dial()
	go c.say(strings.Repeat(fmt.Sprintf("POST /v1/check/batch HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", len(body), body), 60))
	for range 60 {
		if answer, _ := c.hears(200); strings.Count(answer, `"allowed"`) != 999 {
			t.Fatalf("got %.200s", answer)
		}
	}
}

func TestTheCornersOfHTTP(t *testing.T) {
	l := listen(t, "", nil)
	c := l.dial().say("POST /v1/check HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 17\r\n\r\n")
	c.hears(100)
	c.say(`{"publisher":"p"}`).hears(200)
	c.say("HEAD /healthz HTTP/1.1\r\nHost: x\r\n\r\nGET /healthz HTTP/1.0\r\nConnection: keep-alive\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n")
	if all, _ := io.ReadAll(c.in); strings.Count(string(all), "200 OK") != 3 || strings.Count(string(all), "ok\n") != 2 {
		t.Errorf("got %q", all)
	}

	c = l.dial().say(health)
	if err := c.Conn.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	c.hears(200)
	c.isClosed()

	folded, _ := io.ReadAll(l.dial().say("GET /v1/denied HTTP/1.0\r\nOrigin: a\r\n Set-Cookie: b\r\n\r\n").in)
	if strings.Contains(string(folded), "\n Set-Cookie") || !strings.Contains(string(folded), " 429 ") {
		t.Errorf("got %q", folded)
	}
}

func TestAConnectionOutlivesItsDeadlineOnlyIfItWasUsed(t *testing.T) {
	l := listen(t, "", nil)
	c := l.dial()
	c.say(health).hears(200)
	l.listener.expire()
	c.say(health).hears(200)
	for closed := false; !closed; {
		l.listener.expire()
		_ = c.SetReadDeadline(time.Now().Add(10 * time.Millisecond))
		_, err := c.in.ReadByte()
		closed = !errors.Is(err, os.ErrDeadlineExceeded)
	}
}

func TestARequestThatStallsTimesOut(t *testing.T) {
	server, table := newServer(t, "", nil)
	server.timeouts.request = time.Millisecond
	l := listenWith(t, server, table)
	l.dial().say("POST /v1/check HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{").hears(408)
	l.dial().say("POST /v1/check HTTP/1.1\r\nHo").hears(408)
}

func TestAStopFinishesTheRequestsUnderWay(t *testing.T) {
	l := listen(t, "", nil)
	idle, busy := l.dial(), l.dial()
	idle.say(health).hears(200)
	busy.say(health + health[:20]).hears(200)
	stopped := make(chan error)
	go func() { stopped <- l.server.Shutdown(t.Context()) }()
	idle.isClosed()
	if _, closing := busy.say(health[20:]).hears(200); !closing || <-stopped != nil {
		t.Error("the last answer should close the connection, and end the stop")
	}
}
