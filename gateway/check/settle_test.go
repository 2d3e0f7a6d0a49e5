package check

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

// metered has the tier "pro", with 5,000 a month, and "solo", with one request at a time. Acme is a customer, and
// "good" is a publisher's token. Two rules allow one request for each account key, and none with a certain header.
func metered(t *testing.T) listening {
	return listen(t, "", func(d *policy.Draft, s *policy.Settings) {
		s.RefundServerErrors, s.TokenHeader, s.AnonymousHourly = true, "X-Api-Key", new(int64(100))
		perAccount := policy.Window(1, 60)
		perAccount.Per = []string{"key:account"}
		for _, err := range []error{
			errorOf(d.PutTier(policy.Tier{ID: "pro", Name: "Pro", Limits: map[string]*policy.Limit{"monthly": {Count: new(int64(5000)), Period: policy.Month}}})),
			errorOf(d.PutTier(policy.Tier{ID: "solo", Name: "Solo", Limits: map[string]*policy.Limit{"parallel": {Concurrent: new(int64(1))}}})),
			errorOf(d.PutCustomer(policy.Customer{ID: "acme", Name: "Acme", State: policy.Evaluation})),
			errorOf(d.PutToken(policy.Token{Publisher: "p", Tier: "solo", SHA256: fmt.Sprintf("%x", identity.HashToken("good"))})),
			errorOf(d.PutRule(policy.Rule{ID: "login", Path: "/login", Limit: perAccount})),
			errorOf(d.PutRule(policy.Rule{ID: "bots", Headers: map[string]string{"User-Agent": "*bot"}, Limit: policy.Window(0, 60)})),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
	})
}

func errorOf[T any](_ T, err error) error { return err }

func (l listening) check(body string) (result answer.Result) {
	l.Helper()
	if r := l.send("POST /v1/check", body); json.Unmarshal([]byte(r.body), &result) != nil || result.Identity == "" {
		l.Fatalf("%s: %+v", body, r)
	}
	return result
}

func TestASettleSetsTheCostOnce(t *testing.T) {
	l := metered(t)
	const pro = `{"publisher":"ann","tier":"pro"`
	for _, c := range []struct {
		settle    string
		remaining int64
	}{{`,"cost":1834`, 3166}, {``, 3156}, {`,"cost":0`, 3156}, {`,"cost":70,"status":503`, 3156}, {`,"cost":6,"status":404`, 3150}} {
		body := `{"ticket":"` + l.check(pro+`,"cost":10,"settle":true}`).Ticket + `"` + c.settle + `}`
		l.want(l.send("POST /v1/settle", body), 200, `{"settled":true}`, "")
		l.want(l.send("POST /v1/settle", body), 200, `{"settled":false}`, "")
		if got := l.check(pro + `,"cost":0,"settle":true}`); got.Remaining != c.remaining || got.LimitName != "tier:monthly" || got.Ticket != "" {
			t.Errorf("after %s: %+v", c.settle, got)
		}
	}
}

func TestATicketHoldsItsSlotUntilItIsSettled(t *testing.T) {
	l := metered(t)
	first := l.check(`{"token":"good"}`)
	l.want(l.send("POST /v1/check", `{"token":"good"}`), 429, "tier:parallel", "1 0 1 1")
	l.want(l.send("GET /v1/auth", "", client, "X-Api-Key: good"), 200, "", "") // it would never be settled
	r := l.send("POST /v1/settle/batch", `{"settles":[{"ticket":"`+first.Ticket+`","renew":true},{"ticket":"made-up"},7]}`)
	l.want(r, 200, `{"results":[{"settled":false,"ticket_seconds":600},{"error":"ticket: is not one that limiterd issued"},{"error":"a settle must`, "")
	l.want(l.send("POST /v1/check", `{"token":"good"}`), 429, "tier:parallel", "1 0 1 1")
	l.want(l.send("POST /v1/settle/batch", `{"settles":[{"ticket":"`+first.Ticket+`"}]}`), 200, `{"results":[{"settled":true}]}`, "")
	if second := l.check(`{"token":"good"}`); !second.Allowed || first.TicketSeconds != 600 {
		t.Errorf("%+v, then %+v", first, second)
	}
}

func TestABadSettleNamesTheCauseAndLeavesTheTicket(t *testing.T) {
	l := metered(t)
	ticket := `{"ticket":"` + l.check(`{"token":"good"}`).Ticket + `"`
	for body, names := range map[string]string{
		`{}`: "body.ticket", `{"ticket":"\u0001abc"}`: "body.ticket", ticket[:40] + `"}`: "body.ticket", `[]`: "must be an object",
		ticket + `,"cost":-1}`: "body.cost", ticket + `,"cost":1000000001}`: "body.cost", ticket + `,"costs":1}`: "body.costs",
		ticket + `,"status":5}`: "body.status", ticket + `,"renew":true,"cost":1}`: "body.renew",
	} {
		l.want(l.send("POST /v1/settle", body), 422, names, "")
	}
	l.want(l.send("POST /v1/settle", ticket+`}`, "Origin: null"), 403, "web page", "")
	l.want(l.send("POST /v1/settle", ticket+`,"cost":1e9}`), 200, `{"settled":true}`, "")
}

func TestKeysHeadersAndCustomersReachTheEngine(t *testing.T) {
	l := metered(t)
	checks := []string{
		`{"ip":"203.0.113.1","path":"/login","keys":{"account":"ann"}}`,
		`{"ip":"203.0.113.2","path":"/login","keys":{"other":"x","account":"ann"}}`,
		`{"ip":"203.0.113.2","path":"/login","keys":{"account":"bob"}}`,
		`{"ip":"203.0.113.3","headers":{"user-agent":"a bot"}}`,
		`{"ip":"203.0.113.3","raw_headers":["User-Agent","` + strings.Repeat("x", 5000) + `bot"]}`,
		`{"ip":"nowhere","raw_headers":["X-Api-Key","good"]}`,
		`{"ip":"203.0.113.3","raw_headers":["x-api-key","junk","Authorization","Bearer good"]}`,
		`{"customer":"acme","publisher":"ann"}`,
	}
	var batch struct{ Results []answer.Result }
	if err := json.Unmarshal([]byte(l.send("POST /v1/check/batch", `{"checks":[`+strings.Join(checks, ",")+`]}`).body), &batch); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range batch.Results {
		got = append(got, fmt.Sprint(r.Allowed, " ", r.Identity, " ", r.LimitName))
	}
	want := "true ip:203.0.113.1 rule:login|false ip:203.0.113.2 rule:login|true ip:203.0.113.2 rule:login|false ip:203.0.113.3 rule:bots|" +
		"false ip:203.0.113.3 rule:bots|false  |true publisher:p tier:parallel|true customer:acme "
	if strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
	l.want(l.send("GET /v1/auth-nginx", "", client, "User-Agent: "+strings.Repeat("x", 30_000)+"bot"), 403, "", "0 0 3600 3600")
}

func TestATimedBlockSaysWhenItEnds(t *testing.T) {
	l := listen(t, "", func(d *policy.Draft, _ *policy.Settings) {
		if _, err := d.PutRule(policy.Rule{ID: "pause", Limit: policy.Window(0, 60), Expires: new(testTime.Add(9e9))}); err != nil {
			t.Fatal(err)
		}
	})
	l.want(l.send("POST /v1/check", `{"ip":"203.0.113.7"}`), 429, `"retry_after":9,"message":"This request is blocked (rule:pause) until 2026-02-20 14:05:09 UTC. Ask`, "0 0 9 9")
}
