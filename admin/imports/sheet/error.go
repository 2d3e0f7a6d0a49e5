package sheet

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/limiterd/limiterd/engine/policy"
)

// An Error says why a file is refused. Line counts from 1, and is 0 when the fault is the whole file's.
type Error struct {
	Line  int
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Cause
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
}

// Errorf returns an *Error.
func Errorf(line int, format string, args ...any) error {
	return &Error{Line: line, Cause: fmt.Sprintf(format, args...)}
}

// Quote makes a piece of a file fit for a message: short, and with its control characters spelt out.
func Quote(value string) string {
	const longest = 80
	if len(value) > longest {
		return strconv.Quote(strings.ToValidUTF8(value[:longest], "")) + "…"
	}
	return strconv.Quote(value)
}

// OnLine says which line of a file the policy has refused. A conflict stays a *policy.ConflictError.
func OnLine(line int, refusal error) error {
	located := &Error{Line: line, Cause: refusal.Error()}
	if _, ok := errors.AsType[*policy.ConflictError](refusal); ok {
		return policy.Conflict("", "%v", located)
	}
	return located
}
