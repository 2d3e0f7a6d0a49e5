package gateway

import (
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

// Decider decides requests for one goroutine at a time. One that is reused does not allocate. What it returns, and
// what it adds to a request, is good until its next decision.
type Decider struct {
	config    *Config
	settings  *policy.Settings // as they were at the last decision
	reader    endUserReader
	request   [1]engine.Request
	decisions []engine.Decision
	trace     Headers
	reporter  reporter
	encoder   answer.Encoder
}

// NewDecider makes a decider.
func (g *Gateway) NewDecider() *Decider { return &Decider{config: &g.config} }

// TraceFrom says where the trace context is, for a way in that does not find it among the end user's headers.
func (d *Decider) TraceFrom(headers Headers) { d.trace = headers }

// Decide reads what the end user's headers add to a request, decides it, and reports the decision. The headers may be nil.
func (d *Decider) Decide(now time.Time, r *engine.Request, headers Headers) *answer.Result {
	d.request[0] = *r
	d.DecideAll(now, d.request[:], []Headers{headers})
	return d.Result(0)
}

// DecideAll decides requests in order, with one call to the engine. Each has the headers at its index, if there are any.
func (d *Decider) DecideAll(now time.Time, requests []engine.Request, headers []Headers) {
	d.settings = d.config.Engine.Policy().Settings()
	d.reader.reset()
	trace := d.trace
	for i, h := range headers {
		if h != nil {
			d.reader.read(&requests[i], h, d.settings)
			d.reader.readForRules(&requests[i], h, d.config.Engine.Headers())
		}
		if trace == nil {
			trace = h
		}
	}
	d.decisions = slices.Grow(d.decisions[:0], len(requests))[:len(requests)]
	d.config.Engine.Check(now, requests, d.decisions)
	if d.config.Observe != nil {
		d.config.Observe(now, d.decisions, bytesOf(LastValue(trace, "Traceparent")), bytesOf(LastValue(trace, "Tracestate")))
	}
}

// Decision is the engine's answer to Decide's request, or to the first of DecideAll's.
func (d *Decider) Decision() *engine.Decision { return &d.decisions[0] }

// Decisions is the engine's answers to DecideAll's requests.
func (d *Decider) Decisions() []engine.Decision { return d.decisions }

// Result reports the decision at an index. It is good until the next call.
func (d *Decider) Result(i int) *answer.Result {
	return d.reporter.report(&d.decisions[i], d.settings, d.config.PortalURL)
}

// Deny turns the last result into a denial for a second, for a proxy that was told to deny just before room came free.
func (d *Decider) Deny() *answer.Result {
	decision := d.Decision()
	decision.Allowed, decision.Remaining, decision.Reset = false, 0, 1
	return d.Result(0)
}

// AppendResult writes a result as JSON.
func (d *Decider) AppendResult(dst []byte, r *answer.Result) []byte { return d.encoder.Append(dst, r) }

// AppendDenial writes the body of the 429 that an end user gets, and passes set every header but the limit headers.
// The end user's headers may be nil.
func (d *Decider) AppendDenial(dst []byte, r *answer.Result, headers Headers, set func(name, value string)) []byte {
	visitor := answer.Visitor{Accept: LastValue(headers, "Accept"), Origin: LastValue(headers, "Origin")}
	return d.encoder.AppendDenial(dst, r, visitor, d.config.Page, set)
}
