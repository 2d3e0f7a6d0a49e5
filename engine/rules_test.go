package engine

import (
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
)

func TestARulesCostAndWindow(t *testing.T) {
	f := newFixture(t, `{"anonymous_hourly":100}`)
	f.rule(`{"id":"r","host":"api.example.com","methods":["GET"],"cost":10,"limit":{"count":25,"seconds":60}}`)
	request := from("203.0.113.7").at("API.example.com.:443").to("head", "/")
	f.shows(f.admits(2, 3, request), "rule:r", 25, 5, 61)
	f.admits(1, 2, request.costing(5))
	f.shows(f.ask(request.to("POST", "/")), "anonymous_hourly", 100, 74, 3660)
	f.rule(`{"id":"r","limit":{"count":26,"seconds":60}}`)
	f.admits(1, 2, request)
	f.rule(`{"id":"r","limit":{"count":26,"seconds":61}}`)
	f.admits(26, 27, request)
}

func TestARulesWindowHasTheSiteCeiling(t *testing.T) {
	f := newFixture(t, `{"callers_per_site":3}`)
	f.rule(`{"id":"r","limit":{"count":1,"seconds":60}}`)
	for _, cookie := range []string{"a", "b", "c"} {
		f.admits(1, 2, from("203.0.113.7").withCookie(cookie))
	}
	d := f.admits(0, 1, from("203.0.113.7").withCookie("d"))
	f.is(d, "ip:203.0.113.7", identity.IP)
	f.shows(d, "rule:r", 3, 0, 61)
}

func TestACookieEscapesNoBlockButABlockExpires(t *testing.T) {
	f := newFixture(t, `{}`)
	f.now = time.Date(2998, 12, 31, 0, 0, 0, 0, time.UTC)
	f.rule(`{"identities":["ip:203.0.113.7","ip:2001:db8::/48"],"limit":{"count":0,"seconds":1},"expires":"2999-01-01T00:00:00Z"}`)
	named := from("203.0.113.7")
	named.Publisher = "p"
	f.admits(1, 1, named)
	for want := range 2 {
		f.admits(want, 1, from("203.0.113.7").withCookie("new"))
		f.admits(want, 1, from("203.0.113.7").to("OPTIONS", "/"))
		f.admits(want, 1, from("2001:db8:0:5::1"))
		f.wait(24 * time.Hour)
	}
}

func TestExemptWithALimitIsALargerAllowance(t *testing.T) {
	f := newFixture(t, `{"publisher_hourly":1,"safety_valve_rps":1}`)
	acme := f.acme("")
	f.rule(`{"identities":["publisher:big","customer:acme"],"exempt":true,"limit":{"count":30,"seconds":3600}}`)
	f.admits(30, 31, publisher("big"))
	f.admits(1, 2, publisher("small"))
	if f.admits(30, 31, acme); f.ValveTripped(f.now, "acme") {
		t.Error("exempt requests tripped the valve")
	}
}

func TestAShadowRuleHasNoOtherEffect(t *testing.T) {
	f := newFixture(t, `{"anonymous_hourly":10}`)
	f.rule(`{"id":"trial","shadow":true,"exempt":true,"cost":9,"limit":{"count":2,"seconds":60}}`)
	f.rule(`{"id":"real","cost":2,"last":true}`)
	f.rule(`{"id":"unreached","limit":{"count":0,"seconds":60}}`)
	first, second := f.ask(from("203.0.113.7")), f.ask(from("203.0.113.7"))
	if f.shows(second, "anonymous_hourly", 10, 6, 3660); first.ShadowLimit != "" || second.ShadowLimit != "rule:trial" || !second.Allowed {
		t.Errorf("got %+v, then %+v", first, second)
	}
}
