package proxy

import (
	"errors"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
	"github.com/limiterd/limiterd/gateway/http1"
)

// client is the end user's side of an exchange.
type client interface {
	// The request's body. These may be called while another goroutine writes the response.
	io.Reader
	// takeBuffered returns the whole body, if it has arrived and has a length.
	takeBuffered() (body []byte, ok bool)
	trailer() []gateway.Header
	// awaitClose waits, once the body is read, to see whether the client leaves.
	awaitClose() (left bool)
	// allowSlowReads comes before Read and awaitClose, and interrupt makes them return.
	allowSlowReads()
	interrupt()

	// The response. Nothing is sent until flush or finish, and a response that is never finished is cut off.
	writeHead(status int, headers []gateway.Header, length int64)
	writeBody(data []byte)
	flush() error
	// finish gives the client that long to take the rest.
	finish(trailer []gateway.Header, within time.Duration)
}

// exchange is one request and its response. A client borrows one for each request, so idle connections cost little.
type exchange struct {
	proxy   *Proxy
	decider *gateway.Decider

	// The client fills these in.
	client  client
	peer    netip.Addr
	secure  bool
	request http1.Request

	began           time.Time
	result          *answer.Result
	awaitsContinue  bool // the client is holding its body back
	upstream        *upstreamConn
	upload          upload
	response        http1.Response
	responseBody    http1.Body
	settlement      settlement
	ticket          []byte
	headers         []gateway.Header // of the response being made
	addHeader       func(name, value string)
	numbers, buffer []byte
	message         []byte // to the app, or the body of the proxy's own answer
	// These are an HTTP/1 client's, and are kept here since an idle one needs none.
	requestBody http1.Body
	out         []byte
	date        http1.Date
}

func newExchange(p *Proxy) *exchange {
	x := &exchange{proxy: p, decider: p.gateway.NewDecider()}
	x.addHeader = func(name, value string) { x.headers = append(x.headers, gateway.Header{Name: name, Value: value}) }
	return x
}

// serve answers the request, given the error from reading its head.
func (x *exchange) serve(headErr error) {
	x.began, x.result, x.upload = time.Now(), nil, upload{}
	if headErr == nil {
		headErr = x.readExpectation()
	}
	if headErr != nil {
		if refused, ok := errors.AsType[*http1.Error](headErr); ok {
			x.refuse(answer.NewProblem(refused.Status, refused.Reason))
		}
		return
	}
	r := engine.Request{Method: x.request.Method, Host: x.request.Host, Path: x.request.Target, SettleOnce: true, TicketBuffer: &x.ticket}
	r.Peer, x.ticket = x.peer, x.ticket[:0]
	if x.result = x.decider.Decide(x.proxy.gateway.Now(), &r, &x.request); !x.result.Allowed {
		x.headers = x.headers[:0]
		x.message = x.decider.AppendDenial(x.message[:0], x.result, &x.request, x.addHeader)
		x.answer(http.StatusTooManyRequests, x.message)
		return
	}
	x.forward()
}

func (x *exchange) readExpectation() error {
	x.awaitsContinue = false
	for _, value := range x.request.Values("Expect") {
		if !strings.EqualFold(value, "100-continue") {
			return &http1.Error{Status: http.StatusExpectationFailed, Reason: "the only Expect is 100-continue"}
		}
		x.awaitsContinue = x.request.HasBody() && !x.request.HTTP10
	}
	return nil
}

func (x *exchange) refuse(problem *answer.Problem) {
	x.headers = x.headers[:0]
	x.addHeader("Content-Type", answer.ProblemType)
	x.addHeader("Cache-Control", "no-store")
	x.answer(problem.Status, problem.JSON())
}

// answer sends a response of the proxy's own, with the headers added so far.
func (x *exchange) answer(status int, body []byte) {
	if x.result != nil {
		x.addLimitHeaders()
	}
	x.client.takeBuffered() // a small body need not end the connection
	x.client.writeHead(status, x.headers, int64(len(body)))
	if x.request.Method != http.MethodHead {
		x.client.writeBody(body)
	}
	x.client.finish(nil, x.proxy.timeouts.refusal)
}

func (x *exchange) addLimitHeaders() {
	x.numbers = x.numbers[:0]
	for name, value := range x.result.LimitHeaders {
		start := len(x.numbers)
		x.numbers = answer.AppendInt(x.numbers, value)
		x.addHeader(name, gateway.View(x.numbers[start:]))
	}
}
