package rules

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/engine/enginetest/seeded"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
)

// reading is one way in which a server may take a request that has a tidy path.
type reading struct {
	method                      string
	ignoreCase, ignoreExtension bool
	header                      func(values []string) string
}

func like(pattern, text string) bool {
	matches, _ := path.Match(strings.ReplaceAll(pattern, "{p}", "*"), text)
	return matches
}

func (v reading) meetsPath(pattern, target string) bool {
	if v.ignoreCase {
		pattern, target = strings.ToLower(pattern), strings.ToLower(target)
	}
	for rest := target; v.ignoreExtension && path.Ext(rest) != ""; {
		if rest = strings.TrimSuffix(rest, path.Ext(rest)); like(pattern, rest) {
			return true
		}
	}
	for ; target != "/"; target = path.Dir(target) {
		if like(pattern, target) {
			return true
		}
	}
	return pattern == ""
}

func (v reading) meets(rule *policy.Rule, r *Request) bool {
	for name, pattern := range rule.Headers {
		var values []string
		for _, h := range r.Headers {
			if strings.EqualFold(h.Name, name) {
				values = append(values, h.Value)
			}
		}
		if values == nil || !like(pattern, v.header(values)) {
			return false
		}
	}
	lists := func(list []string, items ...string) bool {
		return len(list) == 0 || slices.ContainsFunc(items, func(item string) bool { return slices.Contains(list, item) })
	}
	kind, _, _ := strings.Cut(strings.Replace(r.Caller.String(), "ip:", "anonymous:", 1), ":")
	return v.meetsPath(rule.Path, r.Path) && lists(rule.Methods, v.method, strings.Replace(v.method, "HEAD", "GET", 1)) &&
		(rule.Host == "" || like(strings.ReplaceAll(rule.Host, ".", "/"), strings.ReplaceAll(r.Host, ".", "/"))) &&
		lists(rule.Identities, r.Caller.String()) && lists(rule.Callers, kind) && lists(rule.Tiers, r.Tier) &&
		(len(rule.CIDRs) == 0 || slices.ContainsFunc(rule.CIDRs, func(c string) bool { return netip.MustParsePrefix(c).Contains(r.Addr) }))
}

func readingsOf(r *Request) (all []reading) {
	methods := []string{r.Method}
	if override, ok := HeaderValue(r.Headers, "X-HTTP-Method"); ok {
		methods = append(methods, override)
	}
	asset := path.Ext(r.Path) == ".css" && !slices.Contains(methods, "PUT")
	for _, method := range methods {
		for _, header := range []func([]string) string{
			func(v []string) string { return v[0] }, func(v []string) string { return v[len(v)-1] }, func(v []string) string { return strings.Join(v, ", ") },
		} {
			for n := range 4 {
				all = append(all, reading{method, n&1 != 0, n&2 != 0 && !asset, header})
			}
		}
	}
	return all
}

// naiveMatch tries each rule in turn, for each reading.
func naiveMatch(rules []*policy.Rule, r *Request) (all []int, cost int64, exempt bool) {
	applied, exempt := map[int]bool{}, true
	for _, v := range readingsOf(r) {
		var first int64
		lifted := false
		for i, rule := range rules {
			if !v.meets(rule, r) {
				continue
			}
			if applied[i] = true; rule.Shadow {
				continue
			}
			first, lifted = cmp.Or(first, *cmp.Or(rule.Cost, new(int64))), lifted || rule.Exempt
			if rule.Last || rule.Exempt && rule.Limit == nil {
				break
			}
		}
		cost, exempt = max(cost, first), exempt && lifted
	}
	return slices.Sorted(maps.Keys(applied)), cost, exempt
}

func TestTheIndexEqualsTryingEachRuleForEachReading(t *testing.T) {
	random := seeded.Rand(1, 2)
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	rarely := func(choices ...string) string { return pick("", "", "", pick(choices...)) }
	var m Matcher
	for range 12 {
		var texts []string
		for range 1 + random.IntN(150) {
			texts = append(texts, fmt.Sprintf(`{"path":%q,"host":%q,"methods":[%s],"cidrs":[%s],"identities":[%s],"callers":[%s],"tiers":[%s],"headers":{%s},%s}`,
				pick("/a", "/b", "/A", "/ab", "/a*", "/*b", "/{p}", "/a.x", "")+pick("", "", "/a", "/B", "/*", "/a*b*"),
				rarely("x.org", "*.org", "x*.*"), rarely(`"GET"`, `"PUT","HEAD"`), rarely(`"10.0.0.0/8"`, `"10.1.0.0/16","10.2.0.1"`),
				rarely(`"publisher:p"`, `"ip:10.2.0.1","publisher:q"`), rarely(`"anonymous"`, `"publisher","customer"`), rarely(`"free"`, `"free","pro"`),
				rarely(`"K":"v"`, `"k":"v*"`, `"K":"*w","L":"*"`),
				pick(`LIMIT`, `LIMIT`, `LIMIT,"cost":3`, `"cost":2`, `"cost":5`, `LIMIT,"exempt":true`, `LIMIT,"shadow":true,"last":true`, pick(`"last":true`, `"exempt":true`))))
		}
		x := indexOf(t, texts...)
		for range 150 {
			r := request(pick("GET", "HEAD", "PUT") + " " + pick("/a", "/b", "/A", "/ab") + pick("", "/a", "/b", "/aBb", "/a/c") + rarely(".x", ".css", ".x.y") +
				"|Host: " + pick("x.org", "y.org", "xy.com", "x.y.org") + rarely("|X-HTTP-Method: PUT", "|x-http-method: GET") +
				pick("", "|k: v", "|K: vw") + rarely("|K: w", "|K: v") + pick("", "|L: 1"))
			r.Addr, r.Tier = netip.MustParseAddr(pick("10.1.0.1", "10.2.0.1", "11.0.0.1")), pick("", "free", "pro")
			r.Caller, _ = identity.Parse(pick("ip:"+r.Addr.String(), "publisher:p", "publisher:q", "customer:c"))
			if x.free[byMethod] == nil {
				r.Method = "PUT" // with no rule about methods, overrides are not read
			}
			got := m.Match(x, noon, r)
			if all, cost, exempt := naiveMatch(x.rules, r); !slices.Equal(m.All(), all) || got.Cost != cost || got.Exempt != exempt {
				t.Fatalf("%+v: got %v and %+v, want %v, cost %d, exempt %v", r, m.All(), got, all, cost, exempt)
			}
		}
	}
}

// FuzzTarget checks that the short way with a path that is not ambiguous agrees with every dialect.
func FuzzTarget(f *testing.F) {
	f.Add(`http://x//a/%2e%2e;x\b%zz%4?q`, "[::1]:80")
	f.Add("", ":")
	f.Add("/.well-known/%41%/", "X.")
	x := indexOf(f, `{"path":"/a/{p}/*b","host":"*.x","methods":["GET"],LIMIT}`)
	f.Fuzz(func(t *testing.T, target, host string) {
		var m Matcher
		m.Match(x, noon, &Request{Path: target, Host: host})
		path, ambiguous := pathOf(target)
		for _, d := range dialects(false) {
			segments, _ := m.split(path, d, len(path))
			if d&keepsDotSegments == 0 && slices.Contains(segments, "..") || !ambiguous && !slices.Equal(segments, m.splitPlain(path, len(path))) {
				t.Errorf("in dialect %b, %q became %q", d, target, segments)
			}
		}
	})
}
