package engine

import (
	"fmt"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
)

func TestTheFirstSourceThatMatchesWins(t *testing.T) {
	f := newFixture(t, `{}`)
	f.acme("")
	f.customer(`{"id":"inner"}`)
	f.binding(`{"cidr":"10.1.0.0/16","customer":"inner"}`)
	f.binding(`{"cidr":"2001:db8::8/126","customer":"inner"}`)
	f.token(fmt.Sprintf(`{"publisher":"12345","sha256":"%x","expires":"2999-01-01T00:00:00Z"}`, identity.HashToken("good")))
	f.token(fmt.Sprintf(`{"customer":"acme","sha256":"%x"}`, identity.HashToken("ours")))
	named := from("10.2.0.1").withToken("good")
	named.Publisher = "7"
	for _, c := range []struct {
		request Request
		id      string
		source  identity.Source
	}{
		{named, "publisher:7", identity.AccessToken},
		{from("10.2.0.1").withToken("good").withCookie("c"), "publisher:12345", identity.AccessToken},
		{Request{}.withToken("ours"), "customer:acme", identity.AccessToken},
		{from("10.2.0.1").withToken("bad").withCookie("c"), "customer:acme", identity.CIDR},
		{from("::ffff:10.1.2.3"), "customer:inner", identity.CIDR},
		{from("2001:db8::9"), "customer:inner", identity.CIDR},
		{from("2001:db8::1"), "ip:2001:db8::/64", identity.IP},
		{from("203.0.113.7").withToken("bad"), "ip:203.0.113.7", identity.IP},
		{from("127.0.0.1").forwarding("10.2.0.1, 203.0.113.7:50001"), "ip:203.0.113.7", identity.IP},
		{from("198.51.100.1").forwarding("10.2.0.1"), "ip:198.51.100.1", identity.IP},
	} {
		f.is(f.ask(c.request), c.id, c.source)
	}
	if d := f.ask(from("203.0.113.7").withCookie("c")); d.Source != identity.Session || d.Site.String() != "ip:203.0.113.7" {
		t.Errorf("a cookie gave %+v", d)
	}
	if !f.ask(from("198.51.100.1").forwarding("10.2.0.1")).UntrustedForward || f.ask(from("::1").forwarding("10.2.0.1")).UntrustedForward {
		t.Error("only a header from a peer that is not trusted should be flagged")
	}
	f.now = time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC)
	if d := f.ask(Request{}.withToken("good")); !d.Unidentified || d.Allowed || d.Counts() {
		t.Errorf("an expired token and no address gave %+v", d)
	}
}

func TestInventedCallersStopAtTheSiteCeiling(t *testing.T) {
	for site, invent := range map[string]func(int) Request{
		"ip:203.0.113.7":   func(n int) Request { return from("203.0.113.7").withCookie(fmt.Sprint(n)) },
		"ip:2001:db8::/48": func(n int) Request { return from(fmt.Sprintf("2001:db8:0:%x::1", n)) },
	} {
		f := newFixture(t, `{"anonymous_hourly":4}`)
		for n := range 20 {
			f.admits(1, 1, invent(n))
		}
		entries, d := f.table.Len(), f.admits(0, 1, invent(20))
		f.is(d, site, identity.IP)
		f.shows(d, "site_hourly", 20, 0, 3660)
		if f.table.Len() != entries || d.Site.Kind != identity.None {
			t.Errorf("%s: a denied newcomer left state, or is counted twice", site)
		}
		if err := f.Reset(f.now, CounterQuery{Identity: d.Identity}); err != nil {
			t.Fatal(err)
		}
		f.admits(4, 5, invent(20))
	}
}

func TestAPreflightIsChargedToTheSiteAlone(t *testing.T) {
	f := newFixture(t, `{"anonymous_hourly":2}`)
	options := from("203.0.113.7").to("OPTIONS", "/")
	f.shows(f.admits(10, 11, options), "site_hourly", 10, 0, 3660)
	f.admits(1, 1, from("203.0.113.7"))
	options.NotPreflight = true
	f.shows(f.admits(1, 2, options), "anonymous_hourly", 2, 0, 3660)
}

func TestWithNoCeilingAPreflightMeetsTheCallersOwnLimits(t *testing.T) {
	f := newFixture(t, `{"anonymous_hourly":2,"callers_per_site":null}`)
	f.rule(`{"identities":["ip:203.0.113.8"],"limit":{"count":0}}`)
	f.shows(f.admits(2, 3, from("203.0.113.7").to("OPTIONS", "/")), "anonymous_hourly", 2, 0, 3660)
	f.admits(0, 1, from("203.0.113.8").to("OPTIONS", "/"))
}

func TestAChangeOfIPv6PrefixStartsAfresh(t *testing.T) {
	f := newFixture(t, `{"anonymous_hourly":1}`)
	f.admits(1, 1, from("2001:db8::1"))
	f.admits(0, 1, from("2001:db8::2"))
	f.settings(`{"ipv6_prefix":48}`)
	d := f.admits(1, 2, from("2001:db8::2"))
	if f.is(d, "ip:2001:db8::/48", identity.IP); d.Site.Kind != identity.None {
		t.Error("a caller that is its own site would be counted twice")
	}
}

func TestExplainShowsTheWorkingsAndChargesNothing(t *testing.T) {
	f := newFixture(t, `{"anonymous_hourly":3}`)
	f.rule(`{"id":"search","path":"/search","cost":3}`)
	request := from("203.0.113.7").withToken("bad").to("GET", "/search")
	if x := f.Explain(f.now, request); !x.Decision.Allowed || f.table.Len() != 0 {
		t.Errorf("got %+v, and %d entries", x, f.table.Len())
	}
	f.ask(from("203.0.113.7"))
	x := f.Explain(f.now, request)
	want := LimitStatus{LimitName: "anonymous_hourly", Kind: "window", Unit: "cost", Enforced: true, Used: 1, Limit: 3, Remaining: 2, Reset: 3660}
	if x.Decision.Allowed || len(x.Steps) != 4 || x.Steps[0].Matched || !x.Steps[3].Matched || x.Rules[0] != "search" || x.Limits[0] != want {
		t.Errorf("got %+v", x)
	}
}
