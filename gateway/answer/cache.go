package answer

import (
	"net/http"
	"strings"
	"time"
)

// Headers is a message's headers. http.Header is one.
type Headers interface {
	// Values gives a header's lines, whatever the case of its name. The list is good until the next call.
	Values(name string) []string
}

// SharedCachesMayStore says whether a CDN could give this response to other callers, who must not see
// the first one's limit headers. A response that says nothing of its age or lifetime is taken to be private.
func SharedCachesMayStore(method string, request, response Headers) bool {
	if method != http.MethodGet && method != http.MethodHead {
		return false
	}
	// These speak to the CDN alone, and override Cache-Control.
	for _, name := range [...]string{"Cdn-Cache-Control", "Surrogate-Control"} {
		if c := parseCacheControl(response.Values(name)); !c.refused && (c.shared || c.fresh) {
			return true
		}
	}
	c := parseCacheControl(response.Values("Cache-Control"))
	switch {
	case c.refused:
		return false
	case c.shared:
		return true
	case len(request.Values("Authorization")) > 0 && !c.mustRevalidate: // RFC 9111, section 3.5
		return false
	case c.hasMaxAge:
		return c.fresh
	}
	if lines := response.Values("Expires"); len(lines) > 0 {
		expires, err := http.ParseTime(lines[0])
		return err == nil && expires.After(time.Now())
	}
	return len(response.Values("Last-Modified")) > 0 // from which caches guess a lifetime
}

type cacheControl struct {
	refused, shared, mustRevalidate, hasMaxAge, fresh bool
}

func parseCacheControl(lines []string) (c cacheControl) {
	for _, line := range lines {
		for directive := range strings.SplitSeq(line, ",") {
			name, value, hasValue := strings.Cut(strings.ToLower(strings.TrimSpace(directive)), "=")
			positive := strings.Trim(value, `0"`) != ""
			switch name {
			case "no-store", "no-cache", "private":
				c.refused = c.refused || !hasValue // with a value, only the headers that it lists are meant
			case "public":
				c.shared = true
			case "s-maxage":
				c.shared = c.shared || positive
			case "must-revalidate":
				c.mustRevalidate = true
			case "max-age":
				c.hasMaxAge, c.fresh = true, positive
			}
		}
	}
	return c
}
