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
	// Option is the import's parameter that can settle the matter, if one can, and Advice says how.
	Option, Advice string
	// Conflict says that the file is sound, but clashes with what is stored.
	Conflict bool
}

func (e *Error) Error() string {
	text := strings.TrimSuffix(e.Cause+"; "+e.Advice, "; ")
	if e.Line == 0 {
		return text
	}
	return fmt.Sprintf("line %d: %s", e.Line, text)
}

// Errorf returns an *Error.
func Errorf(line int, format string, args ...any) error {
	return &Error{Line: line, Cause: fmt.Sprintf(format, args...)}
}

// Quote makes a piece of a file fit for a message: short, and with its control characters spelt out.
func Quote(value string) string { return strconv.Quote(Shorten(value)) }

// Shorten cuts a piece of a file to a length that fits a message.
func Shorten(value string) string {
	const longest = 80
	if len(value) > longest {
		return strings.ToValidUTF8(value[:longest], "") + "…"
	}
	return value
}

// OnLine says which line of a file the policy has refused. A conflict stays a *policy.ConflictError.
func OnLine(line int, refusal error) error {
	located := &Error{Line: line, Cause: refusal.Error()}
	if _, ok := errors.AsType[*policy.ConflictError](refusal); ok {
		return policy.Conflict("", "%v", located)
	}
	return located
}
