package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// envoyResponses stands in for the header object of Envoy's Lua filter, and runs the script on several responses.
const envoyResponses = `
local function limit_headers_left(control)
	local map = { ["cache-control"] = control, ["x-ratelimit-limit"] = "3", ["x-ratelimit-remaining"] = "2", ["x-ratelimit-reset"] = "1" }
	local headers = { get = function(_, name) return map[name] end, remove = function(_, name) map[name] = nil end }
	envoy_on_response({ headers = function() return headers end })
	return #((map["x-ratelimit-limit"] or "") .. (map["x-ratelimit-remaining"] or "") .. (map["x-ratelimit-reset"] or ""))
end
assert(limit_headers_left(nil) == 3, "no Cache-Control")
for control, want in pairs({
	["Public"] = 0, ["max-age=060"] = 0, ["s-maxage=5"] = 0,
	["max-age=0"] = 3, ["private,max-age=60"] = 3, ["public, no-store"] = 3, ["max-age=60, no-cache"] = 3,
}) do
	assert(limit_headers_left(control) == want, control)
end
print("all responses are right")
`

// HAProxy serves as the Lua interpreter: it runs a script while it checks its config.
func TestEnvoysScriptTakesLimitHeadersOffCacheableResponses(t *testing.T) {
	if build := rig.NeedWorking(t, "haproxy", "haproxy", "-vv"); !strings.Contains(build, "+LUA") {
		t.Skip("needs a haproxy with Lua")
	}
	for _, name := range []string{"envoy.yaml", "envoy-rls.yaml", "istio.yaml"} {
		script := regexp.MustCompile(`(?s)inline_string: \|\n(.*?)\n +(- name|- applyTo):`).FindSubmatch(readDoc(t, "proxies/"+name))
		if script == nil {
			t.Fatalf("%s has no script", name)
		}
		site := newDeployment(t, "", "")
		site.write("script.lua", string(script[1])+envoyResponses)
		site.write("haproxy.cfg", "global\n lua-load script.lua\nfrontend unused\n bind "+site.listen+"\n")
		if output, _ := site.command("haproxy", "-c", "-f", "haproxy.cfg").CombinedOutput(); !strings.Contains(string(output), "all responses are right") {
			t.Errorf("%s: %s", name, output)
		}
	}
}
