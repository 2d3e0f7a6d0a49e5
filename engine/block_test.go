package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
)

func TestATimedRuleAsksForNoLongerAWaitThanItHasLeft(t *testing.T) {
	for _, limit := range []string{`{"count":0}`, `{"count":1,"period":"month"}`} {
		f := newFixture(t, `{}`)
		f.now = time.Date(2998, 1, 2, 0, 0, 0, 0, time.UTC)
		f.rule(`{"id":"r","limit":` + limit + `,"expires":"2998-01-02T00:00:07Z"}`)
		f.ask(from("192.0.2.1"))
		d := f.admits(0, 1, from("192.0.2.1"))
		if d.Reset != 7 || d.Hopeless || d.Blocked != (d.Limit == 0) || (d.BlockedUntil == f.now.Unix()+7) != d.Blocked {
			t.Errorf("%s: %+v", limit, d)
		}
	}
}

func TestABlockedCallerIsReportedAsTheBlockNamesIt(t *testing.T) {
	session := from("192.0.2.1").withCookie("c")
	sessionID := newFixture(t, `{}`).ask(session).Identity.String()
	for _, c := range []struct {
		named, want string
		request     Request
	}{
		{"ip:2001:db8:1:2::/64", "ip:2001:db8:1:2::/64", from("2001:db8:1:2::9")},
		{"ip:2001:db8:1::/48", "ip:2001:db8:1::/48", from("2001:db8:1:2::9")},
		{"ip:2001:db8:1:2::9", "ip:2001:db8:1:2::/64", from("2001:db8:1:2::9").withCookie("c")},
		{sessionID, sessionID, session},
		{"ip:192.0.2.1", "ip:192.0.2.1", session},
	} {
		f := newFixture(t, `{}`)
		f.rule(`{"identities":["` + c.named + `"],"limit":{"count":0}}`)
		if d := f.admits(0, 1, c.request); d.Identity.String() != c.want || d.Site == d.Identity {
			t.Errorf("a block on %s is reported under %s, at the site %s", c.named, d.Identity, d.Site)
		}
	}
}

func TestAnExplanationNamesWhatIsUsedUpElsewhere(t *testing.T) {
	f := newFixture(t, `{}`)
	f.rule(`{"id":"signup","path":"/signup","limit":{"count":1,"seconds":60}}`)
	f.rule(`{"id":"search","path":"/search","limit":{"count":2,"seconds":60}}`)
	f.rule(`{"id":"slots","limit":{"concurrent":2,"per":["key:team"]}}`)
	f.admits(1, 1, from("192.0.2.1").to("POST", "/signup"))
	f.admits(1, 1, from("192.0.2.1").to("GET", "/search"))
	id, _ := identity.Parse("ip:192.0.2.1")
	if x := f.ExplainAs(f.now, id, Request{CanSettle: true}); !x.Decision.Allowed || !slices.Equal(x.UsedUp, []string{"rule:signup"}) || len(x.Notes) != 2 {
		t.Errorf("got %+v", x)
	}
}
