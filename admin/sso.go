package admin

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/gateway/answer"
)

const (
	ssoCallbackPath = "/sso/callback"
	// flowLife is how long someone has to sign in at the provider.
	flowLife    = 10 * time.Minute
	maxReturnTo = 1000 // bytes; it must fit in a cookie
)

type signInMethods struct {
	Password bool   `json:"password"`
	SSO      bool   `json:"sso"`
	Refusal  string `json:"refusal" doc:"What the error means, in words for a person; empty without one"`
}

// redirect is a 303.
type redirect struct {
	Status   int
	Location string `header:"Location"`
}

func (s *Server) serveSSO() {
	route(s, operation(auth.Anyone, "get-sign-in-methods", "GET /sign-in/methods", "Show how people can sign in"),
		func(_ context.Context, in *struct {
			Error string `query:"error" doc:"The code with which a refused sign-in came back to the sign-in page"`
		}) (*reply[signInMethods], error) {
			return &reply[signInMethods]{signInMethods{s.accounts.TakesPasswords(), s.oidc != nil, auth.RefusalMessage(in.Error)}}, nil
		})
	start := operation(auth.Anyone, "start-sso", "GET /sso/start", "Send a browser to the OpenID provider")
	finish := operation(auth.Anyone, "finish-sso", "GET "+ssoCallbackPath, "Take a browser back from the OpenID provider")
	start.DefaultStatus, finish.DefaultStatus = http.StatusSeeOther, http.StatusSeeOther
	finish.Metadata[ownQueryKey] = true // providers add parameters of their own
	route(s, start, func(ctx context.Context, in *struct {
		ReturnTo string `query:"return_to" doc:"A path in the admin app"`
	}) (*redirect, error) {
		return s.ssoStep(ctx, func(who *caller) (string, error) { return s.startSSO(ctx, who, in.ReturnTo) })
	})
	route(s, finish, func(ctx context.Context, _ *none) (*redirect, error) {
		return s.ssoStep(ctx, func(who *caller) (string, error) { return s.finishSSO(ctx, who) })
	})
}

// ssoStep sends the browser where a step says, or back to the sign-in page if it is refused.
func (s *Server) ssoStep(ctx context.Context, step func(*caller) (location string, err error)) (*redirect, error) {
	if s.oidc == nil {
		return nil, answer.NewProblem(http.StatusNotFound, "single sign-on is off: start limiterd with --oidc-issuer")
	}
	who := callerOf(ctx)
	location, err := step(who)
	if refusal, ok := errors.AsType[*auth.Refusal](err); ok {
		s.refusals.Warn().Str("event", "sso_refused").Str("reason", refusal.Code).Err(refusal.Cause).
			Stringer("address", s.clientAddr(who.request)).Msg("a single sign-on failed")
		location, err = "/sign-in?error="+refusal.Code, nil
	}
	return &redirect{http.StatusSeeOther, location}, err
}

func (s *Server) startSSO(ctx context.Context, who *caller, returnTo string) (string, error) {
	flow, callback := auth.NewFlow(), origin(who.request).JoinPath(apiPrefix, ssoCallbackPath).String()
	location, err := s.oidc.AuthURL(ctx, flow, callback)
	if err == nil {
		kept := url.Values{"flow": {string(flow)}, "callback": {callback}, "return_to": {pathInApp(returnTo)}}
		// Lax, since the browser comes back from another site.
		who.setCookie(flowCookieName(flow.State()), kept.Encode(), flowLife, http.SameSiteLaxMode)
	}
	return location, err
}

func (s *Server) finishSSO(ctx context.Context, who *caller) (string, error) {
	query, kept := who.rawQuery, url.Values{}
	if cookie, err := who.request.Cookie(flowCookieName(query.Get("state"))); err == nil {
		kept, _ = url.ParseQuery(cookie.Value) // a spoilt one fails the check of the state
		who.deleteCookie(cookie.Name)
	}
	signedIn, secret, err := s.oidc.Finish(ctx, auth.Flow(kept.Get("flow")), kept.Get("callback"), query)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(kept.Get("callback"), "https:") {
		who.request.Header.Set("X-Forwarded-Proto", "https") // this request has the provider's Referer, and may not show it
	}
	s.startSession(who, signedIn, secret, auth.OIDCSessionLife)
	return pathInApp(kept.Get("return_to")), nil
}

// flowCookieName gives each sign-in a cookie of its own, so that two tabs can sign in at once.
func flowCookieName(state string) string { return flowCookie + "_" + state[:min(len(state), 8)] }

// pathInApp returns target if it is a screen of the admin app, and else the first screen.
func pathInApp(target string) string {
	// Browsers read a backslash as a slash and skip control characters, so either could hide a second leading slash.
	odd := func(r rune) bool { return r == '\\' || r > unicode.MaxASCII || unicode.IsControl(r) }
	parsed, err := url.Parse(target)
	if err != nil || len(target) > maxReturnTo || strings.ContainsFunc(target, odd) || !strings.HasPrefix(target, "/") ||
		strings.HasPrefix(target, "//") || strings.Contains(parsed.Path, "/.") || isAPIPath(parsed.Path) {
		return "/"
	}
	return target
}
