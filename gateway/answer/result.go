// Package answer is what callers see, whichever front end they ask: the wire types, the limit headers, and the
// 429 body and page. It uses the standard library only.
package answer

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
	// Ticket comes with an allowed request that is to be settled.
	Ticket string `json:"ticket,omitempty"`
	// TicketSeconds comes with a ticket that holds a place under a concurrency limit: it lapses that much later.
	TicketSeconds int `json:"ticket_seconds,omitempty"`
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
	if r.Ticket != "" {
		dst = AppendString(append(dst, `,"ticket":`...), r.Ticket)
	}
	if r.TicketSeconds != 0 {
		dst = AppendInt(append(dst, `,"ticket_seconds":`...), int64(r.TicketSeconds))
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
