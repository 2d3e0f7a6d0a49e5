package check

import "testing"

// Whatever path an end user asks Envoy for, the request is a check of that path.
func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"", "../check", "a?b", "-nginx", "%2e%2e/metrics"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		parseTarget(path)
		parseTarget("/v1/auth" + path)
		if got := parseTarget("/v1/auth/" + path); got != (target{routeAuth, "/" + path}) {
			t.Errorf("%q leads to %+v", path, got)
		}
	})
}
