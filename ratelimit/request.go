package ratelimit

import (
	"bytes"
	"strconv"

	"github.com/limiterd/limiterd/gateway/answer"
)

// Request describes one request to the app: the fields of POST /v1/check. IP may have a port.
type Request = answer.Check

// Result is the daemon's answer. Only Allowed is set in one that lets traffic through for want of an answer.
type Result = answer.Result

// encode writes the check as JSON. It refuses one that the daemon would find too large, which in a batch could
// cost other callers their answers.
func encode(dst []byte, r *Request) ([]byte, error) {
	dst = append(dst, '{')
	for _, field := range r.TextFields() {
		if len(*field.Value) > answer.MaxCheckBytes {
			return nil, errTooLarge
		}
		if *field.Value != "" {
			dst = append(answer.AppendString(appendName(dst, field.Name), *field.Value), ',')
		}
	}
	dst = appendMap(appendMap(dst, "headers", r.Headers), "keys", r.Keys)
	if len(r.RawHeaders) > 0 {
		dst = append(appendName(dst, "raw_headers"), '[')
		for _, text := range r.RawHeaders {
			dst = append(answer.AppendString(dst, text), ',')
		}
		dst = append(dst[:len(dst)-1], "],"...)
	}
	if r.Cost != nil {
		dst = append(strconv.AppendInt(appendName(dst, "cost"), *r.Cost, 10), ',')
	}
	if r.Settle {
		dst = append(appendName(dst, "settle"), "true"...)
	}
	if dst = append(bytes.TrimSuffix(dst, []byte(",")), '}'); len(dst) > answer.MaxCheckBytes {
		return nil, errTooLarge
	}
	return dst, nil
}

func appendName(dst []byte, name string) []byte { return append(answer.AppendString(dst, name), ':') }

func appendMap(dst []byte, name string, entries map[string]string) []byte {
	if len(entries) == 0 {
		return dst
	}
	dst = append(appendName(dst, name), '{')
	for key, value := range entries {
		dst = append(answer.AppendString(appendName(dst, key), value), ',')
	}
	return append(dst[:len(dst)-1], "},"...)
}
