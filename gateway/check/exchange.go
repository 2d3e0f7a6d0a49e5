package check

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
	"github.com/limiterd/limiterd/gateway/http1"
)

// exchange is the buffers for reading requests and writing their answers. A connection borrows one only while it
// has a request, so idle connections cost little, and busy ones take turns with memory that is in the cache.
type exchange struct {
	conn   *conn
	now    time.Time
	in     [16 << 10]byte
	source source
	reader *bufio.Reader

	request     http1.Request
	requestBody http1.Body
	content     []byte       // the request's body
	longContent bytes.Buffer // holds one that did not come in a single read
	target
	// earlierHops is the X-Forwarded-For that a proxy got from its peer.
	earlierHops []string

	checkDecoder
	settles []settleItem
	decider *gateway.Decider

	// The answer being made, then the finished answers that have yet to be sent.
	status        int
	headers, body []byte
	out           []byte

	date http1.Date
}

func newExchange(g *gateway.Gateway) *exchange {
	x := &exchange{decider: g.NewDecider()}
	x.decider.TraceFrom(&x.request)
	x.reader = bufio.NewReaderSize(&x.source, len(x.in))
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

var (
	errBodyIgnored  = errors.New("the body was left unread")
	errBodyTooLarge = errors.New("the body is too large")
)

// read parses the next request. It finds the route even of one that it cannot parse.
func (x *exchange) read() error {
	if err := x.request.Read(x.reader, answer.MaxHeaderBytes); err != nil {
		_, rest, _ := strings.Cut(x.request.Begun(), " ")
		text, _, _ := strings.Cut(rest, " ")
		_, text = cutAuthority(text)
		x.target = parseTarget(text)
		return err
	}
	switch x.target, x.content = parseTarget(x.request.Target), nil; {
	case !x.request.HasBody():
		return nil
	case !x.route.takesJSON():
		// A proxy may pass on the end user's Content-Length with no body, and waiting for one would time out.
		return errBodyIgnored
	}
	return x.readContent(maxBody(x.route))
}

func (x *exchange) readContent(most int64) error {
	if x.request.Length > most {
		return errBodyTooLarge
	}
	x.requestBody.Reset(x.reader, x.request.Length)
	if content, whole := x.requestBody.TakeBuffered(); whole {
		x.content = content
		return nil
	}
	if x.source.mayWait && strings.EqualFold(gateway.LastValue(&x.request, "Expect"), "100-continue") {
		x.out = append(x.out, "HTTP/1.1 100 Continue\r\n\r\n"...)
	}
	x.longContent.Reset()
	n, err := x.longContent.ReadFrom(io.LimitReader(&x.requestBody, most+1))
	if x.content = x.longContent.Bytes(); n > most {
		return errBodyTooLarge
	}
	return err
}

// begin starts an answer, which is a 200 with no body until it is told otherwise.
func (x *exchange) begin() { x.status, x.headers, x.body = http.StatusOK, x.headers[:0], x.body[:0] }

func (x *exchange) setHeader(name, value string) {
	x.headers = http1.AppendHeader(x.headers, name, value)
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
	out := x.date.Append(http1.AppendStatus(x.out, x.status), x.now)
	out = http1.AppendConnection(http1.AppendLength(out, int64(len(x.body))), keepAlive, x.request.HTTP10)
	x.out = append(append(out, x.headers...), "\r\n"...)
	if x.request.Method != http.MethodHead {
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
