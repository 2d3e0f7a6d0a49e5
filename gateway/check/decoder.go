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

	"github.com/go-faster/jx"

	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
)

var errTooManyItems = errors.New("too many items")

// decoder reads a JSON body that is one item, or a batch of them. The strings that it gives share memory with the body.
// Its errors are for malformed JSON, and a fault is what is wrong with a well-formed value.
type decoder struct {
	json jx.Decoder
}

// decodeOne reads a body that is one item.
func (d *decoder) decodeOne(body []byte, item func() error) *answer.Problem {
	d.json.ResetBytes(body)
	return d.finish(item(), "")
}

// decodeBatch reads a body whose only field is a list of items.
func (d *decoder) decodeBatch(body []byte, field string, item func() error) *answer.Problem {
	d.json.ResetBytes(body)
	missing := func() *answer.Problem { return answer.FieldProblem(field, "must be a list of "+field) }
	if d.json.Next() != jx.Object {
		return cmp.Or(d.finish(d.json.Skip(), field), missing())
	}
	found, items := false, 0
	problem, err := d.object(func(name string) (fault string, _ error) {
		switch {
		case name != field:
			return fmt.Sprintf("unknown field: a batch has only %q", field), d.json.Skip()
		case found:
			return "is given twice", d.json.Skip()
		case d.json.Next() != jx.Array:
			return "", d.json.Skip()
		}
		found = true
		return "", d.json.Arr(func(*jx.Decoder) error {
			if items++; items > answer.MaxBatchChecks {
				return errTooManyItems
			}
			return item()
		})
	})
	if problem = cmp.Or(d.finish(err, field), problem); problem == nil && !found {
		return missing()
	}
	return problem
}

// finish reports JSON that is malformed, which outranks any bad field in it.
func (d *decoder) finish(err error, listField string) *answer.Problem {
	switch {
	case errors.Is(err, errTooManyItems):
		return answer.NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("%s: a batch has at most %d", listField, answer.MaxBatchChecks))
	case err != nil:
		return answer.NewProblem(http.StatusBadRequest, "the body is not valid JSON: "+rootCause(err).Error())
	case d.json.Skip() != io.EOF: //nolint:errorlint // a wrapped EOF is a second value, cut short
		return answer.NewProblem(http.StatusBadRequest, "the body is not valid JSON: something follows its value")
	}
	return nil
}

// object reads each field of an object, and reports the first that has a fault.
func (d *decoder) object(field func(name string) (fault string, _ error)) (problem *answer.Problem, _ error) {
	err := d.json.ObjBytes(func(_ *jx.Decoder, key []byte) error {
		fault, err := field(gateway.View(key))
		if fault != "" && problem == nil {
			problem = answer.FieldProblem(gateway.Clip(string(key)), fault)
		}
		return err
	})
	return problem, err
}

func (d *decoder) text(to *string) (fault string, _ error) {
	switch d.json.Next() {
	case jx.String:
		value, err := d.json.StrBytes() // part of the body, or a copy if it had escapes
		*to = gateway.View(value)
		return "", err
	case jx.Null:
		return "", d.json.Null()
	default:
		return "must be a string", d.json.Skip()
	}
}

func (d *decoder) flag(to *bool) (fault string, err error) {
	switch d.json.Next() {
	case jx.Bool:
		*to, err = d.json.Bool()
		return "", err
	case jx.Null:
		return "", d.json.Null()
	default:
		return "must be true or false", d.json.Skip()
	}
}

// number reads a whole number from 0 to most. It gives absent for null, and invalid for anything else.
func (d *decoder) number(most float64) (int64, error) {
	raw, err := d.json.Raw()
	text := strings.TrimSpace(gateway.View(raw))
	if err != nil || text == "null" || text == `""` {
		return absent, err
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n == math.Trunc(n) && n >= 0 && n <= most {
		return int64(n), nil
	}
	return invalid, nil
}

const (
	absent  = -1
	invalid = -2
)

// cost points to at storage, unless the cost is absent.
func (d *decoder) cost(to **int64, storage *int64) (fault string, err error) {
	switch *storage, err = d.number(answer.MaxCost); *storage {
	case invalid:
		return gateway.CostFault, nil
	case absent:
		*to = nil
	default:
		*to = storage
	}
	return "", err
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
