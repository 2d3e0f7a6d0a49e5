package gateway

import (
	"strings"
	"testing"
)

// No cookie that comes first, however it is written, hides the session's.
func FuzzFindCookie(f *testing.F) {
	for _, seed := range []string{"a=b; c", `x="1;2"`, "=;;= ;\x00", " sid = other"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, others string) {
		if got := findCookie([]string{others + "; sid=mine"}, "sid"); got != "mine" && !strings.Contains(others, "sid") {
			t.Errorf("after %q, the cookie is %q", others, got)
		}
	})
}
