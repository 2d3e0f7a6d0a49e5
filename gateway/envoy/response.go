package envoy

import (
	"strings"
	"unicode/utf8"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/envoy/descriptor"
)

// The fields of a RateLimitResponse.
const (
	fieldOverallCode     = 1
	fieldStatuses        = 2
	fieldResponseHeaders = 3
	fieldRequestHeaders  = 4
	fieldRawBody         = 5
)

// response writes a RateLimitResponse into buffers that are reused, where the generated types would allocate.
type response struct {
	content       []byte
	inner, inner2 []byte // the messages that are being written, one and two levels down
}

// descriptorStatus is the answer for one descriptor.
type descriptorStatus struct {
	overLimit bool
	remaining uint32
	reset     int64 // seconds; 0 leaves it out

	// The current_limit, which is left out if the unit is unknown.
	unit                            descriptor.Unit
	unitMultiplier, requestsPerUnit uint32
	name                            string
}

func code(overLimit bool) uint64 {
	if overLimit {
		return uint64(rls.RateLimitResponse_OVER_LIMIT)
	}
	return uint64(rls.RateLimitResponse_OK)
}

func (r *response) setOverall(overLimit bool) {
	r.content = appendNumber(r.content, fieldOverallCode, code(overLimit))
}

func (r *response) addStatus(s *descriptorStatus) {
	r.inner = appendNumber(r.inner[:0], 1, code(s.overLimit))
	if s.unit != rls.RateLimitResponse_RateLimit_UNKNOWN {
		r.inner2 = appendNumber(r.inner2[:0], 1, uint64(s.requestsPerUnit))
		r.inner2 = appendNumber(r.inner2, 2, uint64(s.unit))
		r.inner2 = appendText(r.inner2, 3, s.name)
		if s.unitMultiplier > 1 {
			r.inner2 = appendWrapper(r.inner2, 4, uint64(s.unitMultiplier))
		}
		r.inner = appendText(r.inner, 2, gateway.View(r.inner2))
	}
	r.inner = appendNumber(r.inner, 3, uint64(s.remaining))
	if s.reset > 0 {
		r.inner = appendWrapper(r.inner, 4, uint64(s.reset))
	}
	r.content = appendText(r.content, fieldStatuses, gateway.View(r.inner))
}

// addHeader leaves out a value that is not UTF-8 or not one line, such as an end user's odd Origin: Envoy would
// refuse the whole answer, and let the request through.
func (r *response) addHeader(field protowire.Number, name, value string) {
	if utf8.ValidString(value) && !strings.ContainsAny(value, "\r\n\x00") {
		r.inner = appendText(appendText(r.inner[:0], 1, name), 2, value)
		r.content = appendText(r.content, field, gateway.View(r.inner))
	}
}

func (r *response) setBody(body []byte) {
	r.content = appendText(r.content, fieldRawBody, gateway.View(body))
}

func appendNumber(dst []byte, field protowire.Number, n uint64) []byte {
	if n == 0 {
		return dst
	}
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.VarintType), n)
}

func appendText(dst []byte, field protowire.Number, text string) []byte {
	if text == "" {
		return dst
	}
	return protowire.AppendString(protowire.AppendTag(dst, field, protowire.BytesType), text)
}

// appendWrapper writes a message whose first field is a number, as a UInt32Value or a Duration in whole seconds is.
func appendWrapper(dst []byte, field protowire.Number, n uint64) []byte {
	var wrapper [11]byte
	return protowire.AppendBytes(protowire.AppendTag(dst, field, protowire.BytesType), appendNumber(wrapper[:0], 1, n))
}
