package engine

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
)

func TestRulesStackUntilOneIsLast(t *testing.T) {
	f := newFixture(t, `{}`)
	f.rule(`{"id":"price","path":"/search","cost":4}`)
	f.rule(`{"id":"open","path":"/search/open","last":true}`)
	f.rule(`{"id":"cap","cost":100,"limit":{"count":9,"seconds":60}}`)
	request := from("203.0.113.7")
	f.shows(f.admits(2, 3, request.to("GET", "/search")), "rule:cap", 9, 1, 61)
	f.admits(3, 3, request.to("GET", "/search/open"))
}

func TestAKeyIsCountedFromAllAddressesAndItsAbsenceByCaller(t *testing.T) {
	f := newFixture(t, `{}`)
	f.rule(`{"id":"r","limit":{"count":2,"seconds":60,"per":["key:account"]}}`)
	f.admits(1, 1, from("192.0.2.1").withKey("account", "alice"))
	f.admits(1, 1, from("2001:db8::1").withKey("account", "alice"))
	f.is(f.admits(0, 1, from("192.0.2.3").withKey("account", "alice")), "ip:192.0.2.3", identity.IP)
	f.admits(2, 3, from("192.0.2.3"))
	f.admits(2, 3, from("192.0.2.4").withKey("other", "alice"))

	alice := CounterQuery{Rule: "r", Values: []string{"alice"}}
	if got, err := f.Counters(f.now, alice); err != nil || len(got) != 1 || got[0].Used != 2 {
		t.Errorf("alice's count is %+v, %v", got, err)
	}
	f.resets(alice)
	f.admits(2, 3, from("192.0.2.3").withKey("account", "alice"))
	f.admits(0, 1, from("192.0.2.3"))
}

func TestEachWayOfCountingCanBeShownAndReset(t *testing.T) {
	request := from("2001:db8::1").to("GET", "/m/Large").withHeader("X-Team", " a ")
	for per, values := range map[string][]string{
		`"caller"`: {"ip:2001:db8::5"}, `"ip"`: {"2001:db8::5"}, `"all"`: nil, `"header:x-team"`: {"a"},
		`"caller","param:model"`: {"ip:2001:db8::/64", "LARGE"}, `"param:model","ip"`: {"large", "ip:2001:db8::/64"},
	} {
		f := newFixture(t, `{"callers_per_site":1}`)
		f.rule(`{"id":"r","path":"/m/{model}","limit":{"count":1,"period":"day","per":[` + per + `]}}`)
		f.admits(1, 2, request)
		q := CounterQuery{Rule: "r", Values: values}
		if got, err := f.Counters(f.now, q); err != nil || got[0].Used != 1 {
			t.Errorf("per %s: %+v, %v", per, got, err)
		}
		f.resets(q)
		f.admits(1, 2, request)
		if q.Values = append(slices.Clone(values), "more"); f.Reset(f.now, q) == nil {
			t.Errorf("per %s took a value too many", per)
		}
	}
}

func TestACountByCallerOrAddressKeepsItsSiteCeiling(t *testing.T) {
	for per, want := range map[string]int{`"ip"`: 3, `"caller","key:k"`: 3, `"ip","key:k"`: 3, `"header:x-absent"`: 3, `"key:subnet"`: 10} {
		f := newFixture(t, `{"callers_per_site":3}`)
		f.rule(`{"id":"r","limit":{"rps":1,"burst":1,"per":[` + per + `]}}`)
		admitted := 0
		for subnet := range 10 {
			if f.ask(from(fmt.Sprintf("2001:db8:0:%d::1", subnet)).withKey("k", "v").withKey("subnet", fmt.Sprint(subnet))).Allowed {
				admitted++
			}
		}
		if admitted != want {
			t.Errorf("per %s: %d subnets of one site passed, want %d", per, admitted, want)
		}
	}
}

func TestADenialByAddressStaysWithItsCustomer(t *testing.T) {
	f := newFixture(t, `{"callers_per_site":1}`)
	f.acme("")
	f.rule(`{"id":"r","limit":{"count":1,"seconds":60,"per":["ip"]}}`)
	request := from("2001:db8::1")
	request.Customer = "acme"
	f.is(f.admits(1, 2, request), "customer:acme", identity.AccessToken)
}

func TestARepeatedHeaderIsCountedByItsFirstAndLastValue(t *testing.T) {
	f := newFixture(t, `{}`)
	f.rule(`{"id":"r","limit":{"count":1,"seconds":60,"per":["header:X-Account"]}}`)
	f.admits(1, 1, from("192.0.2.1").withHeader("x-account", "alice"))
	f.admits(0, 1, from("192.0.2.2").withHeader("X-Account", "junk").withHeader("X-Account", "alice"))
	f.admits(0, 1, from("192.0.2.2").withHeader("X-Account", "alice").withHeader("X-Account", "junk"))
}

func TestInventedKeysTakeAQuarterOfTheTableAndFreeNobody(t *testing.T) {
	f := newFixture(t, `{"anonymous_hourly":null}`).withCapacity(40)
	f.rule(`{"id":"r","limit":{"count":3,"seconds":60,"per":["key:k"]}}`)
	attacker := from("192.0.2.1")
	f.admits(3, 4, attacker.withKey("k", "victim"))
	for i := range 500 {
		f.admits(1, 1, attacker.withKey("k", fmt.Sprint(i)))
	}
	f.admits(0, 1, attacker.withKey("k", "victim"))

	// Once every key is at its limit, none can go, and new ones are counted by caller.
	admitted := 0
	for i := range 500 {
		if f.ask(attacker.withKey("k", fmt.Sprint("full", i)).costing(3)).Allowed {
			admitted++
		}
	}
	if f.admits(1, 2, from("192.0.2.2").withKey("k", "new").costing(3)); admitted != 10 || f.table.Keyed() != 10 {
		t.Errorf("%d keys passed, and %d are kept", admitted, f.table.Keyed())
	}
}

func TestFixedWindowsCountPastTheirLimitAndTakeRefunds(t *testing.T) {
	f := newFixture(t, `{}`)
	counts := func(hits ...int64) (totals []int64) {
		var windows []FixedWindow
		for _, n := range hits {
			windows = append(windows, FixedWindow{Key: "k", Name: "n", Seconds: 3600, Limit: 2, Hits: n})
		}
		f.CountFixed(f.now, windows)
		for _, w := range windows {
			totals = append(totals, w.Count)
		}
		return totals
	}
	first := counts(0, 1, 5, 0, -2, -9, 1<<62, 1)
	f.wait(time.Minute) // the hour turns
	if got := fmt.Sprint(first, counts(1)); got != "[0 1 6 6 4 0 9007199254740992 9007199254740992] [1]" {
		t.Errorf("got the totals %s", got)
	}
}
