package check

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
)

// exchange is the buffers for reading requests and writing their answers. A connection borrows one only while it
// has a request, so idle connections cost little, and busy ones take turns with memory that is in the cache.
type exchange struct {
	conn    *conn
	now     time.Time
	in      [16 << 10]byte
	source  source
	reader  *bufio.Reader
	request fasthttp.Request
	values  []string
	target
	// earlierHops is the X-Forwarded-For that a proxy got from its peer.
	earlierHops string

	checkDecoder
	settles []settleItem
	decider *gateway.Decider

	// The answer being made, then the finished answers that have yet to be sent.
	status        int
	headers, body []byte
	out           []byte

	date   []byte
	dateOf int64
}

func newExchange(g *gateway.Gateway) *exchange {
	x := &exchange{decider: g.NewDecider()}
	x.decider.TraceFrom(x)
	x.request.KeepBodyBuffer = true
	x.reader = bufio.NewReaderSize(&x.source, answer.MaxHeaderBytes)
	return x
}

// source feeds the parser the bytes that have come. At their end the request is incomplete, unless it may wait for more.
type source struct {
	exchange   *exchange
	data       []byte
	mayWait    bool
	incomplete bool
}

func (s *source) Read(p []byte) (int, error) {
	switch {
	case len(s.data) > 0:
		n := copy(p, s.data)
		s.data = s.data[n:]
		return n, nil
	case !s.mayWait:
		s.incomplete = true
		return 0, io.ErrUnexpectedEOF
	}
	if err := s.exchange.flush(); err != nil {
		return 0, err
	}
	return s.exchange.conn.readRest(p)
}

// pending counts the bytes that have come and are not yet parsed.
func (x *exchange) pending() int { return x.reader.Buffered() + len(x.source.data) }

var errBodyIgnored = errors.New("the body was left unread")

// read parses the next request. It finds the route even of one that it cannot parse.
func (x *exchange) read() error {
	header := &x.request.Header
	x.request.Reset()
	start, _ := x.reader.Peek(min(max(x.reader.Buffered(), 1), 128))
	var copied [128]byte
	start = copied[:copy(copied[:], start)]
	if err := header.Read(x.reader); err != nil {
		_, rest, _ := strings.Cut(string(start), " ")
		text, _, _ := strings.Cut(rest, " ")
		x.target = parseTarget(text)
		return err
	}
	if x.target = parseTarget(gateway.View(header.RequestURI())); x.host == "" {
		x.host = gateway.View(header.Host())
	}
	length := header.ContentLength()
	switch chunked := length == -1; {
	case length <= 0 && !chunked:
		return nil
	case !x.route.takesJSON():
		// A proxy may pass on the end user's Content-Length with no body, and waiting for one would time out.
		return errBodyIgnored
	case x.source.mayWait && length <= maxBody(x.route) && x.request.MayContinue():
		x.out = append(x.out, "HTTP/1.1 100 Continue\r\n\r\n"...)
	}
	return x.request.ContinueReadBody(x.reader, maxBody(x.route), false)
}

func (x *exchange) method() string { return gateway.View(x.request.Header.Method()) }

// Values implements gateway.Headers.
func (x *exchange) Values(name string) []string {
	x.values = x.values[:0]
	for _, line := range x.request.Header.PeekAll(name) {
		x.values = append(x.values, gateway.View(line))
	}
	return x.values
}

// begin starts an answer, which is a 200 with no body until it is told otherwise.
func (x *exchange) begin() { x.status, x.headers, x.body = http.StatusOK, x.headers[:0], x.body[:0] }

// setHeader takes a value with no line break in it, as those of a parsed request are.
func (x *exchange) setHeader(name, value string) {
	x.headers = append(append(append(append(x.headers, name...), ": "...), value...), "\r\n"...)
}

func (x *exchange) setLimitHeaders(result *answer.Result) {
	for name, value := range result.LimitHeaders {
		x.headers = append(answer.AppendInt(append(append(x.headers, name...), ": "...), value), "\r\n"...)
	}
}

// Write adds to the answer's body.
func (x *exchange) Write(p []byte) (int, error) {
	x.body = append(x.body, p...)
	return len(p), nil
}

func (x *exchange) refuse(problem *answer.Problem) {
	x.begin()
	x.status, x.body = problem.Status, append(x.body, problem.JSON()...)
	x.setHeader("Content-Type", answer.ProblemType)
}

// finish queues the answer, which is the connection's last unless keepAlive.
func (x *exchange) finish(keepAlive bool) {
	if second := x.now.Unix(); second != x.dateOf {
		x.date, x.dateOf = x.now.UTC().AppendFormat(x.date[:0], http.TimeFormat), second
	}
	if !keepAlive {
		x.setHeader("Connection", "close")
	} else if !x.request.Header.IsHTTP11() {
		x.setHeader("Connection", "keep-alive")
	}
	out := strconv.AppendInt(append(x.out, "HTTP/1.1 "...), int64(x.status), 10)
	out = append(append(out, ' '), http.StatusText(x.status)...)
	out = append(append(out, "\r\nDate: "...), x.date...)
	out = strconv.AppendInt(append(out, "\r\nContent-Length: "...), int64(len(x.body)), 10)
	x.out = append(append(append(out, "\r\n"...), x.headers...), "\r\n"...)
	if !x.request.Header.IsHead() {
		x.out = append(x.out, x.body...)
	}
}

// flush sends the queued answers.
func (x *exchange) flush() error {
	out := x.out
	if x.out = out[:0]; len(out) == 0 {
		return nil
	}
	return x.conn.write(out)
}
