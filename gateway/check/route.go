package check

import "strings"

type route uint8

const (
	routeUnknown route = iota
	routeMetrics
	routeHealth
	routeReady
	// These routes take JSON.
	routeCheck
	routeBatch
	routeSettle
	routeSettleBatch
	// The routes from here on answer proxies.
	routeAuth
	routeAuthNginx
	routeAuthIngress
	routeDenied
	routeDeniedIngress
)

func (r route) takesJSON() bool    { return r >= routeCheck && r < routeAuth }
func (r route) answersProxy() bool { return r >= routeAuth }

// target is a request target, taken apart.
type target struct {
	route route
	// userPath is the end user's path, which Envoy puts after /v1/auth.
	userPath string
}

// parseTarget reads the target as it was sent: after /v1/auth comes an end user's path, whose ".." must lead nowhere.
func parseTarget(text string) (t target) {
	path, _, _ := strings.Cut(text, "?")
	t.route = routeOf(path)
	// Envoy appends the * of "OPTIONS *" as it does any path.
	if rest, found := strings.CutPrefix(text, "/v1/auth"); found && t.route == routeUnknown && (rest[0] == '/' || rest[0] == '*') {
		t.route, t.userPath = routeAuth, rest
	}
	return t
}

func routeOf(path string) route {
	switch path {
	case "/v1/check":
		return routeCheck
	case "/v1/check/batch":
		return routeBatch
	case "/v1/settle":
		return routeSettle
	case "/v1/settle/batch":
		return routeSettleBatch
	case "/v1/auth":
		return routeAuth
	case "/v1/auth-nginx":
		return routeAuthNginx
	case "/v1/auth-ingress":
		return routeAuthIngress
	case "/v1/denied":
		return routeDenied
	case "/v1/denied-ingress":
		return routeDeniedIngress
	case "/metrics":
		return routeMetrics
	case "/healthz":
		return routeHealth
	case "/readyz":
		return routeReady
	}
	return routeUnknown
}

// cutAuthority splits an absolute URL before its path, and leaves a path as it is. Only a slash ends the authority:
// ingress-nginx copies it from the client's Host, where a "?" or "#" must not hide the path.
func cutAuthority(url string) (authority, path string) {
	if strings.HasPrefix(url, "/") {
		return "", url
	}
	_, rest, absolute := strings.Cut(url, "://")
	if !absolute {
		return "", url
	}
	if slash := strings.IndexByte(rest, '/'); slash >= 0 {
		return rest[:slash], rest[slash:]
	}
	return rest, "/"
}
