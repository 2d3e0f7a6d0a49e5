package admin

import (
	"context"
	"net/netip"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

// question has the fields of a check. It is posted, so that its token stays out of URLs and logs.
type question struct {
	IP           string `json:"ip,omitempty"`
	ForwardedFor string `json:"forwarded_for,omitempty"`
	Publisher    string `json:"publisher,omitempty"`
	Token        string `json:"token,omitempty"`
	Session      string `json:"session,omitempty"`
	Method       string `json:"method,omitempty"`
	Host         string `json:"host,omitempty"`
	Path         string `json:"path,omitempty"`
	Cost         int64  `json:"cost,omitempty" minimum:"0" maximum:"1000000"`
}

type explanation struct {
	Allowed          bool             `json:"allowed"`
	Identity         string           `json:"identity" doc:"Empty without an address or a good credential; the limits are then those of a new anonymous caller"`
	LimitName        string           `json:"limit_name" doc:"As a check would answer"`
	RetryAfter       int64            `json:"retry_after" doc:"0 if it is allowed"`
	Hopeless         bool             `json:"hopeless" doc:"No wait would lift the denial"`
	ShadowLimit      string           `json:"shadow_limit" doc:"The shadow limit that would deny it"`
	Cost             int64            `json:"cost"`
	Exempt           bool             `json:"exempt"`
	UntrustedForward bool             `json:"untrusted_forward" doc:"The forwarding header was ignored"`
	Steps            []explainedStep  `json:"steps" nullable:"false" doc:"The identity chain, up to the source that matched"`
	Rules            []string         `json:"rules" nullable:"false" doc:"The shadow rules that match, then the rule that applies"`
	Limits           []explainedLimit `json:"limits" nullable:"false"`
}

type explainedStep struct {
	Source  string `json:"source" enum:"ACCESS_TOKEN,CIDR,SESSION,IP"`
	Matched bool   `json:"matched"`
	Detail  string `json:"detail"`
}

type explainedLimit struct {
	LimitName string `json:"limit_name"`
	Limit     int64  `json:"limit"`
	Remaining int64  `json:"remaining"`
	Reset     int64  `json:"reset"`
	Shadow    bool   `json:"shadow"`
	Fits      bool   `json:"fits" doc:"It has room for the request"`
	Site      bool   `json:"site" doc:"The caller shares it with the rest of its site"`
}

func (s *Server) serveExplain() {
	op := operation(policyReaders, "explain", "POST /explain", "Show how a check would be decided, charging nothing")
	op.MaxBodyBytes = answer.MaxCheckBytes
	route(s, op, func(_ context.Context, in *struct{ Body question }) (*reply[explanation], error) {
		request, err := in.Body.request()
		if err != nil {
			return nil, err
		}
		now := s.now()
		x := s.limits.Explain(now, request)
		shown := showExplanation(&x)
		if x.Decision.Unidentified {
			// Someone who asks about a path alone wants to see its rules and limits. No caller has this address.
			request.Peer, request.ForwardedFor, request.Session = netip.IPv4Unspecified(), "", ""
			stranger, steps := s.limits.Explain(now, request), shown.Steps
			shown = showExplanation(&stranger)
			shown.Identity, shown.Steps = "", steps
		}
		return &reply[explanation]{shown}, nil
	})
}

func (q *question) request() (engine.Request, error) {
	peer, ok := identity.ParseAddr(q.IP)
	if !ok && q.IP != "" {
		return engine.Request{}, policy.Invalid("ip", "must be an IPv4 or IPv6 address")
	}
	if len(q.Publisher) > identity.MaxPublisherBytes {
		return engine.Request{}, policy.Invalid("publisher", "must be at most %d bytes", identity.MaxPublisherBytes)
	}
	return engine.Request{
		Evidence: identity.Evidence{Peer: peer, ForwardedFor: q.ForwardedFor, Publisher: q.Publisher, Token: q.Token, Session: q.Session},
		Method:   q.Method, Host: q.Host, Path: q.Path, Cost: q.Cost,
	}, nil
}

func showExplanation(x *engine.Explanation) explanation {
	d := &x.Decision
	shown := explanation{
		Allowed: d.Allowed, Identity: d.Identity.String(), LimitName: d.LimitName, Hopeless: d.Hopeless, ShadowLimit: d.ShadowLimit,
		Cost: d.Cost, Exempt: d.Exempt, UntrustedForward: d.UntrustedForward,
		Rules: append([]string{}, x.Rules...), Limits: []explainedLimit{},
	}
	if !d.Allowed {
		shown.RetryAfter = d.Reset
	}
	for _, step := range x.Steps {
		shown.Steps = append(shown.Steps, explainedStep{step.Source.String(), step.Matched, step.Detail})
	}
	for _, l := range x.Limits {
		shown.Limits = append(shown.Limits, explainedLimit{l.LimitName, l.Limit, l.Remaining, l.Reset, l.Shadow, l.Fits, l.OfSite})
	}
	return shown
}
