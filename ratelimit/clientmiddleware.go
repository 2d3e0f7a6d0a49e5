package ratelimit

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"strings"

	"github.com/limiterd/limiterd/gateway/answer"
	"github.com/limiterd/limiterd/gateway/socket"
)

// The headers between the middleware and the app's handler.
const (
	// HeaderIdentity, on the request, is whom it was counted as, percent-encoded. It is not authentication.
	HeaderIdentity = answer.HeaderIdentity
	// HeaderCost, on the response, is what the request came to cost. The handler may set it at any time before it
	// returns, and the client never sees it.
	HeaderCost = answer.HeaderCost
)

// Middleware checks each request with the daemon, answers 429 if it is denied, and settles it when the handler
// returns. The user from [WithUserID] is the publisher; a request without one is known by its token, address or session,
// as in the daemon's reverse proxy. A request that makes an invalid check gets a 400, and is never let through.
func (c *Client) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := c.Check(r.Context(), c.describe(r))
		switch {
		case errors.Is(err, ErrInvalid):
			refuse(w, http.StatusBadRequest, err.Error())
		case err != nil:
			w.Header().Set(answer.HeaderRetryAfter, "1")
			refuse(w, http.StatusServiceUnavailable, "the rate limiter did not answer")
		case result.Allowed:
			setIdentity(r.Header, result.Identity)
			c.serve(w, r, &result, next)
		default:
			answer.Deny(w, r, &result, c.page)
		}
	})
}

// describe leaves it to the daemon to find the tokens and the rest in the headers, since its settings say where.
func (c *Client) describe(r *http.Request) Request {
	request := Request{IP: r.RemoteAddr, Publisher: c.user(r), Method: r.Method, Host: r.Host, Path: r.URL.EscapedPath(), Settle: true}
	if _, isUnix := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr); isUnix && len(r.RemoteAddr) <= len("@") {
		request.IP = socket.UnixPeer().String() // unless an earlier middleware has put the client's address there
	}
	if r.URL.RawQuery != "" {
		request.Path += "?" + r.URL.RawQuery
	}
	request.RawHeaders = append(make([]string, 0, 2+2*len(r.Header)), "Host", r.Host)
	for name, values := range r.Header {
		for _, value := range values {
			request.RawHeaders = append(request.RawHeaders, name, value)
		}
	}
	if c.clientIPHeader != "" {
		request.ForwardedFor = strings.Join(r.Header.Values(c.clientIPHeader), ",")
	}
	if cookie, err := r.Cookie(c.sessionCookie); err == nil {
		request.Session = cookie.Value
	}
	if c.amend != nil {
		c.amend(r, &request)
	}
	return request
}

// setIdentity replaces any identity that the client sent, also when the daemon has named none.
func setIdentity(header http.Header, identity string) {
	if header.Del(HeaderIdentity); identity != "" && header != nil {
		header.Set(HeaderIdentity, string(answer.AppendIdentity(nil, identity)))
	}
}

func (c *Client) serve(w http.ResponseWriter, r *http.Request, result *Result, next http.Handler) {
	response := &responseWriter{ResponseWriter: w, request: r, takesCost: true}
	stopRenewing := c.KeepAlive(*result)
	defer func() {
		stopRenewing()
		response.takeCost()
		// Only a handler that panics leaves no status.
		settlement := Settlement{Status: cmp.Or(response.status, http.StatusInternalServerError)}
		if response.cost != "" {
			if cost, err := answer.ParseCost(response.cost); err == nil {
				settlement.Cost = &cost
			} else {
				c.warn("a request keeps the cost that it was checked with: " + err.Error())
			}
		}
		c.settleReliably(result, settlement)
	}()
	response.serve(result, next)
}
