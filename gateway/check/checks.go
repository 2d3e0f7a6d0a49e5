package check

import (
	"net/http"

	"github.com/go-faster/jx"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
)

// checkDecoder reads checks out of JSON, into lists that it reuses.
type checkDecoder struct {
	decoder
	policy *policy.Policy

	// A check that has a problem is left an empty request, which the engine does not decide.
	requests []engine.Request
	problems []*answer.Problem
	// rawHeaders has an item for each request, up to the last that has any.
	rawHeaders []gateway.Headers
	tickets    []byte

	// The check being read.
	check      answer.Check
	textFields [10]answer.TextField
	costValue  int64
	listBytes  int // in its headers, keys and raw headers

	entries []engine.Field
	lists   []*gateway.HeaderList // by the index of the request
}

// decodeCheck reads the body of /v1/check.
func (d *checkDecoder) decodeCheck(body []byte, p *policy.Policy) *answer.Problem {
	if d.reset(p); d.readPlainOne(body) {
		return d.problems[0]
	}
	d.reset(p)
	if problem := d.decodeOne(body, d.readCheck); problem != nil {
		return problem
	}
	return d.problems[0]
}

// decodeChecks reads the body of /v1/check/batch. A bad item is no problem for the whole.
func (d *checkDecoder) decodeChecks(body []byte, p *policy.Policy) *answer.Problem {
	if d.reset(p); d.readPlainBatch(body) {
		return nil
	}
	d.reset(p)
	return d.decodeBatch(body, "checks", d.readCheck)
}

func (d *checkDecoder) reset(p *policy.Policy) {
	if d.policy = p; d.textFields[0].Value == nil {
		d.textFields = d.check.TextFields()
	}
	d.requests, d.problems, d.rawHeaders = d.requests[:0], d.problems[:0], d.rawHeaders[:0]
	d.entries, d.tickets = d.entries[:0], d.tickets[:0]
}

func (d *checkDecoder) readCheck() error {
	r := d.beginCheck()
	if d.json.Next() != jx.Object {
		d.endCheck(r, answer.NewProblem(http.StatusUnprocessableEntity, `a check must be an object, such as {"ip": "203.0.113.7"}`))
		return d.json.Skip()
	}
	problem, err := d.object(func(name string) (string, error) { return d.readField(name, r) })
	if problem == nil && d.checkBytes() > answer.MaxCheckBytes {
		problem = tooLarge(routeCheck)
	}
	d.endCheck(r, problem)
	return err
}

func (d *checkDecoder) beginCheck() *engine.Request {
	d.check, d.listBytes = answer.Check{}, 0
	d.requests = append(d.requests, engine.Request{})
	return &d.requests[len(d.requests)-1]
}

func (d *checkDecoder) endCheck(r *engine.Request, problem *answer.Problem) {
	if problem == nil {
		problem = gateway.ReadCheck(r, &d.check, d.policy)
	}
	if r.TicketBuffer = &d.tickets; problem != nil {
		*r, d.rawHeaders = engine.Request{}, d.rawHeaders[:min(len(d.rawHeaders), len(d.problems))]
	}
	d.problems = append(d.problems, problem)
}

func (d *checkDecoder) checkBytes() int {
	size := d.listBytes
	for i := range d.textFields {
		size += len(*d.textFields[i].Value)
	}
	return size
}

// textField is where the field of that name goes, or nil if it does not hold a string.
func (d *checkDecoder) textField(name string) *string {
	for i := range d.textFields {
		if d.textFields[i].Name == name {
			return d.textFields[i].Value
		}
	}
	return nil
}

func (d *checkDecoder) readField(name string, r *engine.Request) (fault string, _ error) {
	if to := d.textField(name); to != nil {
		return d.text(to)
	}
	switch name {
	case "cost":
		return d.cost(&d.check.Cost, &d.costValue)
	case "settle":
		return d.flag(&d.check.Settle)
	case "headers":
		return d.readEntries(&r.Headers)
	case "keys":
		return d.readEntries(&r.Keys)
	case "raw_headers":
		return d.readRawHeaders()
	}
	fault = "unknown field: a check has "
	for _, field := range d.textFields {
		fault += field.Name + ", "
	}
	return fault + "headers, keys, raw_headers, cost and settle", d.json.Skip()
}
