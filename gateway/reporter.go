package gateway

import (
	"fmt"
	"strings"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

// reporter turns decisions into what callers are told.
type reporter struct {
	result   answer.Result
	identity []byte

	// A blocked scraper meets the same denial over and over, so its message is kept.
	lastCause   cause
	lastMessage string
}

// cause is all that goes into the message of a denial that needs explaining.
type cause struct {
	limitName, callToAction string
	limit, cost             int64
	until                   int64 // when a block ends, in Unix seconds, or 0
}

func (p *reporter) report(d *engine.Decision, settings *policy.Settings, portalURL string) *answer.Result {
	p.identity = d.Identity.Append(p.identity[:0])
	r := &p.result
	*r = answer.Result{}
	r.Allowed, r.Identity, r.Source = d.Allowed, View(p.identity), d.Source.String()
	r.LimitName, r.Limit, r.Remaining, r.Reset = d.LimitName, d.Limit, d.Remaining, d.Reset
	if d.Allowed {
		if r.Ticket = d.Ticket; d.HoldsSlots {
			r.TicketSeconds = settings.TicketSeconds
		}
		return r
	}
	r.RetryAfter, r.Hopeless = d.Reset, d.Hopeless
	r.Message, r.ActionURL, r.PortalURL = settings.ActionMessage, settings.ActionURL, portalURL
	if d.Hopeless || d.BlockedUntil != 0 {
		r.Message = p.explain(cause{limitName: d.LimitName, callToAction: r.Message, limit: d.Limit, cost: d.Cost, until: d.BlockedUntil})
	}
	return r
}

func (p *reporter) explain(c cause) string {
	if c != p.lastCause {
		p.lastCause, p.lastMessage = c, strings.TrimSpace(c.sentence()+" "+c.callToAction)
	}
	return p.lastMessage
}

func (c cause) sentence() string {
	if c.until != 0 {
		return fmt.Sprintf("This request is blocked (%s) until %s UTC.", c.limitName, time.Unix(c.until, 0).UTC().Format(time.DateTime))
	}
	if c.limit == 0 {
		return fmt.Sprintf("This request is blocked: its limit (%s) is 0, so waiting will not help.", c.limitName)
	}
	return fmt.Sprintf("This request costs %d, more than the whole limit of %d (%s), so waiting will not help.", c.cost, c.limit, c.limitName)
}
