package answer

import (
	"net/http"
	"strings"
)

const (
	deniedError    = "rate limit exceeded"
	exposedHeaders = HeaderLimit + ", " + HeaderRemaining + ", " + HeaderReset + ", " + HeaderRetryAfter
	// maxOriginBytes keeps what is echoed within any proxy's header buffer.
	maxOriginBytes = 300
)

// Visitor is what the 429 needs to know of an end user: the values of two request headers.
type Visitor struct {
	Accept, Origin string
}

// AppendDenial writes the body of the 429 that an end user gets: the page for a browser, and JSON for anyone else.
// It passes set every header but the limit headers.
func (e *Encoder) AppendDenial(dst []byte, r *Result, visitor Visitor, page *Page, set func(name, value string)) []byte {
	set("Cache-Control", "no-store")
	set("X-Content-Type-Options", "nosniff")
	set("Access-Control-Expose-Headers", exposedHeaders)
	if visitor.Origin == "" || len(visitor.Origin) > maxOriginBytes {
		set("Access-Control-Allow-Origin", "*")
	} else {
		// A script that sent cookies may read the answer only if its origin is named.
		set("Access-Control-Allow-Origin", visitor.Origin)
		set("Access-Control-Allow-Credentials", "true")
	}
	denial := *r
	denial.Error = deniedError
	if strings.Contains(visitor.Accept, "text/html") {
		if body, err := page.append(dst, &denial); err == nil {
			set("Content-Type", "text/html; charset=utf-8")
			return body
		}
		// An operator's template that fails on this result must not turn a denial into an error.
	}
	set("Content-Type", "application/json")
	return e.Append(dst, &denial)
}

// Deny answers a net/http request with the finished 429.
func Deny(w http.ResponseWriter, request *http.Request, r *Result, page *Page) {
	var encoder Encoder
	visitor := Visitor{Accept: request.Header.Get("Accept"), Origin: request.Header.Get("Origin")}
	body := encoder.AppendDenial(nil, r, visitor, page, w.Header().Set)
	r.SetHeaders(w.Header())
	w.WriteHeader(http.StatusTooManyRequests)
	_, _ = w.Write(body) // a client that has gone needs no answer
}
