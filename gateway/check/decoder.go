package check

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
)

var errTooManyChecks = errors.New("too many checks")

// decoder reads checks out of JSON. The requests that it makes share memory with the body.
type decoder struct {
	json jx.Decoder
	// A check that has a problem is left an empty request, which the engine does not decide.
	requests []engine.Request
	problems []*answer.Problem
}

// decodeCheck reads the body of /v1/check.
func (d *decoder) decodeCheck(body []byte) *answer.Problem {
	d.reset(body)
	if problem := d.finish(d.check()); problem != nil {
		return problem
	}
	return d.problems[0]
}

// decodeBatch reads the body of /v1/check/batch. A bad item is no problem for the whole.
func (d *decoder) decodeBatch(body []byte) *answer.Problem {
	d.reset(body)
	missing := func() *answer.Problem { return answer.FieldProblem("checks", "must be a list of checks") }
	if d.json.Next() != jx.Object {
		return cmp.Or(d.finish(d.json.Skip()), missing())
	}
	var problem *answer.Problem
	found := false
	err := d.json.ObjBytes(func(_ *jx.Decoder, key []byte) error {
		switch {
		case string(key) != "checks":
			problem = answer.FieldProblem(clip(key), `unknown field: a batch has only "checks"`)
		case d.json.Next() == jx.Array:
			found, d.requests, d.problems = true, d.requests[:0], d.problems[:0]
			return d.json.Arr(func(*jx.Decoder) error {
				if len(d.requests) == answer.MaxBatchChecks {
					return errTooManyChecks
				}
				return d.check()
			})
		}
		return d.json.Skip()
	})
	if malformed := d.finish(err); malformed != nil {
		return malformed
	}
	if problem == nil && !found {
		return missing()
	}
	return problem
}

func (d *decoder) reset(body []byte) {
	d.json.ResetBytes(body)
	d.requests, d.problems = d.requests[:0], d.problems[:0]
}

// finish reports JSON that is malformed, which outranks any bad field in it.
func (d *decoder) finish(err error) *answer.Problem {
	switch {
	case errors.Is(err, errTooManyChecks):
		return answer.NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("checks: a batch has at most %d", answer.MaxBatchChecks))
	case err != nil:
		return answer.NewProblem(http.StatusBadRequest, "the body is not valid JSON: "+rootCause(err).Error())
	case d.json.Skip() != io.EOF: //nolint:errorlint // a wrapped EOF is a second value, cut short
		return answer.NewProblem(http.StatusBadRequest, "the body is not valid JSON: something follows its value")
	}
	return nil
}

// check reads one check. Its error is for malformed JSON.
func (d *decoder) check() error {
	d.requests = append(d.requests, engine.Request{})
	r := &d.requests[len(d.requests)-1]
	if d.json.Next() != jx.Object {
		d.problems = append(d.problems, answer.NewProblem(http.StatusUnprocessableEntity, `a check must be an object, such as {"ip": "203.0.113.7"}`))
		return d.json.Skip()
	}
	var problem *answer.Problem
	var ip string
	err := d.json.ObjBytes(func(_ *jx.Decoder, key []byte) error {
		fault, err := d.field(key, r, &ip)
		if fault != "" && problem == nil {
			problem = answer.FieldProblem(clip(key), fault)
		}
		return err
	})
	if problem == nil {
		problem = validate(r, ip)
	}
	if problem != nil {
		*r = engine.Request{}
	}
	d.problems = append(d.problems, problem)
	return err
}

// field reads one value, and says what is wrong with it.
func (d *decoder) field(key []byte, r *engine.Request, ip *string) (fault string, _ error) {
	var text *string
	switch string(key) {
	case "ip":
		text = ip
	case "forwarded_for":
		text = &r.ForwardedFor
	case "publisher":
		text = &r.Publisher
	case "token":
		text = &r.Token
	case "session":
		text = &r.Session
	case "method":
		text = &r.Method
	case "host":
		text = &r.Host
	case "path":
		text = &r.Path
	case "cost":
		return d.cost(r)
	default:
		return "unknown field: a check has ip, forwarded_for, publisher, token, session, method, host, path and cost", d.json.Skip()
	}
	switch d.json.Next() {
	case jx.String:
		value, err := d.json.StrBytes() // part of the body, or a copy if it had escapes
		*text = gateway.View(value)
		return "", err
	case jx.Null:
		return "", d.json.Null()
	default:
		return "must be a string", d.json.Skip()
	}
}

func (d *decoder) cost(r *engine.Request) (fault string, _ error) {
	raw, err := d.json.Raw()
	text := strings.TrimSpace(gateway.View(raw))
	if err != nil || text == "null" || text == `""` {
		return "", err
	}
	cost, err := strconv.ParseFloat(text, 64)
	if whole := err == nil && cost == math.Trunc(cost); !whole || cost < 0 || cost > answer.MaxCost {
		return fmt.Sprintf("must be a whole number from 0 to %d", answer.MaxCost), nil
	}
	r.Cost, r.Peek = max(int64(cost), 1), cost == 0
	return "", nil
}

func validate(r *engine.Request, ip string) *answer.Problem {
	var ok bool
	switch {
	case len(ip)+len(r.ForwardedFor)+len(r.Token)+len(r.Session)+len(r.Method)+len(r.Host)+len(r.Path) > answer.MaxCheckBytes:
		return tooLarge(routeCheck)
	case len(r.Publisher) > identity.MaxPublisherBytes || !utf8.ValidString(r.Publisher):
		return answer.FieldProblem("publisher", fmt.Sprintf("must be UTF-8, and at most %d bytes", identity.MaxPublisherBytes))
	case ip == "":
		return nil
	}
	if r.Peer, ok = identity.ParseAddr(ip); !ok {
		return answer.FieldProblem("ip", fmt.Sprintf("%q is not an IP address", clip([]byte(ip))))
	}
	return nil
}

// clip keeps what an error repeats of the input short.
func clip(text []byte) string {
	if len(text) > 64 {
		return string(text[:64]) + "…"
	}
	return string(text)
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
