package check

import (
	"net/http"
	"net/netip"
	"strings"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/answer"
	"github.com/limiterd/limiterd/gateway/socket"
)

const forwardedFor = "X-Forwarded-For"

// serveAuth answers a proxy that asks about an end user's request.
func (s *Server) serveAuth(x *exchange) {
	r := engine.Request{Peek: x.route == routeDenied || x.route == routeDeniedIngress}
	r.Method, r.Host, r.Path = x.endUsersRequestLine()
	headers := (*endUserHeaders)(x)
	peer, hops := x.proxysPeer(strings.Join(x.request.Values(forwardedFor), ","))
	r.Peer, x.earlierHops = peer, append(x.earlierHops[:0], hops)

	result := x.decider.Decide(x.now, &r, headers)
	if r.Peek && result.Allowed {
		result = x.decider.Deny()
	}
	x.answerProxy(result)
}

// endUsersRequestLine reads only the headers that this route's proxy sets. It passes on the others from the client.
func (x *exchange) endUsersRequestLine() (method, host, path string) {
	switch {
	case x.userPath != "":
		return x.request.Method, x.request.Host, x.userPath
	case x.route == routeAuthIngress || x.route == routeDeniedIngress:
		host, path = cutAuthority(x.lastValue("X-Original-Url"))
		return x.lastValue("X-Original-Method"), host, path
	}
	return x.lastValue("X-Forwarded-Method"), x.lastValue("X-Forwarded-Host"), x.lastValue("X-Forwarded-Uri")
}

func (x *exchange) lastValue(name string) string { return gateway.LastValue(&x.request, name) }

// proxysPeer takes the peer that the proxy saw off the end of X-Forwarded-For. Without one, the proxy itself is
// the client, and the entries before, which anyone can write, are not read.
func (x *exchange) proxysPeer(list string) (peer netip.Addr, rest string) {
	rest, last := identity.CutLastHop(list)
	if last == "unix:" { // how nginx writes a client on a unix socket
		return socket.UnixPeer(), rest
	}
	if peer, ok := identity.ParseAddr(last); ok {
		return peer, rest
	}
	return identity.Canonical(socket.Peer(x.conn.RemoteAddr().String())), ""
}

// endUserHeaders is the headers as the proxy got them, before it added its peer to X-Forwarded-For.
type endUserHeaders exchange

func (h *endUserHeaders) Values(name string) []string {
	if !strings.EqualFold(name, forwardedFor) {
		return h.request.Values(name)
	}
	if h.earlierHops[0] == "" {
		return nil
	}
	return h.earlierHops
}

// denyUnread answers a proxy whose question could not be read. An error would let the request through a proxy
// that fails open, so end users could skip their limits by sending one.
func (x *exchange) denyUnread(problem *answer.Problem) {
	x.answerProxy(&answer.Result{
		LimitName: "unreadable_request", Reset: 3600, RetryAfter: 3600, Hopeless: true,
		Message: "This request cannot be checked, so waiting will not help: " + problem.Detail + ".",
	})
}

// answerProxy sends no body unless the end user is to see it: one would break the proxy's keep-alive.
func (x *exchange) answerProxy(result *answer.Result) {
	x.setLimitHeaders(result)
	switch {
	case result.Allowed:
		x.headers = append(answer.AppendIdentity(append(x.headers, answer.HeaderIdentity+": "...), result.Identity), "\r\n"...)
		x.setHeader("Cache-Control", "no-store") // a proxy that cached this answer would stop asking
	case x.route == routeAuthNginx || x.route == routeAuthIngress:
		x.status = http.StatusForbidden
		x.setHeader("Cache-Control", "no-store")
	default:
		x.status = http.StatusTooManyRequests
		x.body = x.decider.AppendDenial(x.body, result, &x.request, x.setHeader)
	}
}
