package admin

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

// tagged is an answer with one object, and the tag that If-Match takes.
type tagged[T any] struct {
	ETag string `header:"ETag"`
	Body T
}

// Precondition keeps two admins from silently overwriting each other.
type Precondition struct {
	IfMatch string `header:"If-Match" doc:"The ETag that the object must still have; else the answer is 412"`
}

// etagOf depends only on the stored object, and not on live fields such as valve_tripped.
func etagOf(object any) string {
	if t, ok := object.(*policy.Token); ok {
		object = t.Redacted() // a viewer could test guesses at a weak secret against the tag
	}
	sum := sha256.Sum256(mustJSON(object))
	return fmt.Sprintf(`"%x"`, sum[:8])
}

func (p Precondition) check(object any) error {
	if p.IfMatch == "" || matchesTag(p.IfMatch, etagOf(object)) {
		return nil
	}
	return answer.NewProblem(http.StatusPreconditionFailed, "someone else has changed this since you read it; read it again, then repeat your change")
}

// matchesTag reports whether an If-Match header, which may be empty, lets a request go ahead.
func matchesTag(ifMatch, current string) bool {
	for tag := range strings.SplitSeq(ifMatch, ",") {
		// A proxy that compresses the answer marks its tag as weak.
		if strings.TrimPrefix(strings.TrimSpace(tag), "W/") == current {
			return true
		}
	}
	return ifMatch == "" || ifMatch == "*"
}
