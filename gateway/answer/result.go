// Package answer is what callers see, whichever front end they ask: the wire types, the limit headers, and the
// 429 body and page. It uses the standard library only.
package answer

// Limits on what the check listener accepts.
const (
	MaxHeaderBytes = 64 << 10
	MaxCheckBytes  = 64 << 10
	MaxBatchBytes  = 4 << 20
	MaxBatchChecks = 1000
	MaxCost        = 1_000_000
)

// TokenHeader carries the check listener's own token.
const TokenHeader = "X-Limiterd-Token"

// Check is the body of POST /v1/check. An empty field is absent.
type Check struct {
	// IP is the peer that the app saw. It is required unless Publisher or Token identifies the caller.
	IP string `json:"ip,omitempty"`
	// ForwardedFor is the raw value of the request's forwarding header.
	ForwardedFor string `json:"forwarded_for,omitempty"`
	// Publisher is a user that the app has authenticated.
	Publisher string `json:"publisher,omitempty"`
	Token     string `json:"token,omitempty"`
	Session   string `json:"session,omitempty"`
	Method    string `json:"method,omitempty"`
	Host      string `json:"host,omitempty"`
	Path      string `json:"path,omitempty"`
	// Cost is nil for the default. 0 asks whether a cost of 1 would pass, and changes nothing.
	Cost *int64 `json:"cost,omitempty"`
}

// Result is the answer to one check. Where no limit applies, LimitName is empty and the numbers are absent.
type Result struct {
	Allowed   bool   `json:"allowed"`
	Identity  string `json:"identity,omitempty"`
	Source    string `json:"source,omitempty"`
	LimitName string `json:"limit_name,omitempty"`
	Limit     int64  `json:"limit"`
	Remaining int64  `json:"remaining"`
	// Reset is the seconds until Remaining next rises.
	Reset int64 `json:"reset"`
	// RetryAfter, Message and ActionURL come with a denial.
	RetryAfter int64  `json:"retry_after,omitempty"`
	Message    string `json:"message,omitempty"`
	ActionURL  string `json:"action_url,omitempty"`
	// PortalURL is where the caller can see its allowance. It comes with a denial, if there is a portal.
	PortalURL string `json:"portal_url,omitempty"`
	// Hopeless marks a denial that no wait would lift. Message says why.
	Hopeless bool `json:"hopeless,omitempty"`
	// Error is alone in the place of a batch's bad item. It also heads the 429 that an end user gets.
	Error string `json:"error,omitempty"`
}

// Encoder writes results as JSON, without allocating. The zero Encoder is ready. It is not safe for concurrent use.
type Encoder struct {
	// One result after another has the same limit, and the same call to action, so these are written once.
	source, limitName             string
	limit                         int64
	limitFields                   []byte
	message, actionURL, portalURL string
	callToAction                  []byte
}

// Append writes a result.
func (e *Encoder) Append(dst []byte, r *Result) []byte {
	if r.Allowed {
		dst = append(dst, `{"allowed":true`...)
	} else {
		dst = append(dst, `{"allowed":false`...)
	}
	if r.Error != "" {
		dst = AppendString(append(dst, `,"error":`...), r.Error)
	}
	if r.Identity != "" {
		dst = AppendString(append(dst, `,"identity":`...), r.Identity)
	}
	if dst = append(dst, e.encodeLimit(r)...); r.LimitName != "" {
		dst = AppendInt(append(dst, `,"remaining":`...), r.Remaining)
		dst = AppendInt(append(dst, `,"reset":`...), r.Reset)
	}
	if !r.Allowed {
		dst = AppendInt(append(dst, `,"retry_after":`...), r.RetryAfter)
		dst = append(dst, e.encodeCallToAction(r)...)
		if r.Hopeless {
			dst = append(dst, `,"hopeless":true`...)
		}
	}
	return append(dst, '}')
}

func (e *Encoder) encodeLimit(r *Result) []byte {
	if r.Source != e.source || r.LimitName != e.limitName || r.Limit != e.limit {
		e.source, e.limitName, e.limit, e.limitFields = r.Source, r.LimitName, r.Limit, e.limitFields[:0]
		if r.Source != "" {
			e.limitFields = AppendString(append(e.limitFields, `,"source":`...), r.Source)
		}
		if r.LimitName != "" {
			e.limitFields = AppendString(append(e.limitFields, `,"limit_name":`...), r.LimitName)
			e.limitFields = AppendInt(append(e.limitFields, `,"limit":`...), r.Limit)
		}
	}
	return e.limitFields
}

func (e *Encoder) encodeCallToAction(r *Result) []byte {
	if r.Message != e.message || r.ActionURL != e.actionURL || r.PortalURL != e.portalURL {
		e.message, e.actionURL, e.portalURL, e.callToAction = r.Message, r.ActionURL, r.PortalURL, e.callToAction[:0]
		if r.Message != "" {
			e.callToAction = AppendString(append(e.callToAction, `,"message":`...), r.Message)
		}
		if r.ActionURL != "" {
			e.callToAction = AppendString(append(e.callToAction, `,"action_url":`...), r.ActionURL)
		}
		if r.PortalURL != "" {
			e.callToAction = AppendString(append(e.callToAction, `,"portal_url":`...), r.PortalURL)
		}
	}
	return e.callToAction
}
