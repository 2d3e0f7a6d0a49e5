package policyfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/engine/policy"
)

// An entry is the fields that the file gives for one object.
type entry struct {
	line   int
	fields policy.Fields
	lines  map[string]int // by field, named as a policy.FieldError does
}

// entries visits the items of one list in order, up to the first error.
type entries func(visit func(entry) error) error

// locate gives an error about the entry the line of its field, or of the nearest field around that.
func (e entry) locate(err error) error {
	if err == nil {
		return nil
	}
	var field string
	if refused, ok := errors.AsType[policy.FieldErrors](err); ok {
		err, field = refused[:1], refused[0].Field
	} else if conflict, ok := errors.AsType[*policy.ConflictError](err); ok {
		field = conflict.Field
	}
	for field != "" && e.lines[field] == 0 {
		field = field[:max(strings.LastIndexAny(field, ".["), 0)]
	}
	return sheet.OnLine(cmp.Or(e.lines[field], e.line), err)
}

// text returns a field that is a string, or else "".
func (e entry) text(field string) string {
	var text string
	if raw, given := e.fields[field]; given {
		_ = json.Unmarshal(raw, &text) // put reports a wrong type
	}
	return strings.TrimSpace(text)
}
