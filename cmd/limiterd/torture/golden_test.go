package torture

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/activity"
	"github.com/limiterd/limiterd/engine/usage/billing"
	"github.com/limiterd/limiterd/engine/usage/commit"
	usagerecord "github.com/limiterd/limiterd/engine/usage/record"
	"github.com/limiterd/limiterd/engine/usage/tables"
	"github.com/limiterd/limiterd/storage"
)

const (
	goldenPassword = "correct horse battery"
	goldenToken    = "the golden publisher's token"
	// goldenTime is just before the primary's file was closed, so that no time has passed for its limits.
	goldenTime = "2026-03-02T12:02:00Z"
)

func TestAPrimarysFileOpensWhole(t *testing.T) { inEachFormat(t, wantWholePrimary) }

func wantWholePrimary(t *testing.T, format int) {
	data := goldenData(t, format, "primary")
	rig.Run(t, "verify", "--data", data).Want(0)
	d := startAt(t, goldenTime, rig.Config{Data: data})
	wantJSON(t, "the valve", d.Admin("GET", "/customers/trial", nil), `{"valve_tripped":true,"safety_valve_rps":0.5,"state":"EVALUATION"}`)

	items := func(list string) string { return `{"items":[` + list + `]}` }
	for path, want := range map[string]string{
		"/settings":       `{"anonymous_hourly":100,"publisher_hourly":36000,"publisher_rps":0.001,"session_cookie":"sid","trusted_proxies":["192.0.2.0/24"]}`,
		"/status":         `{"revision":11}`,
		"/tiers":          items(`{"id":"gold","name":"Gold","rps":0.001,"burst":40}`),
		"/customers/acme": `{"name":"Acmé, Inc.","tier":"gold","state":"ENFORCEMENT","contact":"ops@example.com","notes":"Pays yearly","last_monthly_p95":{"period":"2026-02"}}`,
		"/bindings":       items(`{"cidr":"198.51.100.0/25","customer":"acme","note":"Office"},{"cidr":"2001:db8:1::/48","customer":"trial"}`),
		"/tokens":         items(`{"id":"ci","publisher":"p","expires":"2126-01-01T00:00:00Z"}`),
		"/rules": items(`{"id":"login","position":1,"host":"example.com","methods":["POST"],"path":"/login","cidrs":["203.0.113.0/24"],"cost":2,"limit":{"count":10,"seconds":86400}},
			{"id":"watch","position":2,"identities":["publisher:q"],"shadow":true,"limit":{"count":0}}`),
		"/admins":            items(`{"name":"ann","role":"viewer"}`),
		"/audit?object=gone": items(`{"actor":"(token)","action":"create","kind":"customer","after":{"name":"Gone"}},{"action":"delete","before":{"name":"Gone"}}`),

		"/counters?identity=ip:203.0.113.1":                        items(`{"limit_name":"anonymous_hourly","remaining":87}`),
		"/customers/acme/usage?from=2026-02-27&to=2026-03&limit=1": items(`{"time":"2026-02-27T00:00:00Z","requests":1000,"denied":100}`),
		"/customers/acme/usage?from=2026-02-28&to=2026-04": items(`{"time":"2026-02-28T22:00:00Z","requests":3,"peak_rps":3},
			{"time":"2026-03-02T12:00:00Z","requests":56,"denied":41}`),
		// The 274th of 900 to 1,187, and the 821st of those among 864 slots. It was down from 22:05 on February's last day.
		"/customers/acme/p95/daily?from=2026-02-27&to=2026-03-02": items(`{"p95_requests":1173,"requests":329328,"denied":28800,"final":true,"revision":1},
			{"requests":3,"slots_down":23},{"requests":0,"slots_down":288}`),
		"/customers/acme/p95/monthly?to=2026-03":    items(`{"period":"2026-02","p95_requests":1144,"requests":329381,"slots":864,"tier":"gold","state":"ENFORCEMENT","final":true,"revision":2}`),
		"/customers/acme/p95/daily?from=2026-03-02": items(`{"slots":144,"slots_down":144,"final":false}`),

		"/identities?identity=customer:acme": items(`{"hour":"2026-02-28T22:00:00Z","requests":3},{"hour":"2026-03-02T12:00:00Z","source":"CIDR","requests":56,"denied":41}`),
		"/identities?limit=9": items(`{"identity":"ip:203.0.113.2","requests":101,"denied":1},{"identity":"customer:acme"},{"identity":"publisher:p","requests":20},
			{"identity":"ip:203.0.113.1","requests":13},{"identity":"ip:2001:db8:2::/48","requests":11},{"identity":"ip:2001:db8:2::/64","requests":11},
			{"identity":"ip:203.0.113.3","requests":9},{"source":"SESSION","requests":9},{"identity":"customer:trial","requests":5}`),
		"/identities?hour=2026-03-02T13:00:00Z&limit=1": items(`{"source":"IP","requests":1}`),
		"/breaches?identity=ip:203.0.113.2":             items(`{"source":"IP","limit_name":"anonymous_hourly","count":1}`),
		"/breaches?identity=publisher:q":                items(`{"source":"ACCESS_TOKEN","limit_name":"rule:watch","shadow":true}`),
	} {
		wantJSON(t, path, d.Admin("GET", path, nil).Want(200), want)
	}
	for check, want := range map[string]string{
		`"ip":"198.51.100.1"`:              `{"limit_name":"tier","remaining":25}`,
		`"ip":"203.0.113.2"`:               `{"allowed":false,"limit_name":"anonymous_hourly"}`,
		`"ip":"203.0.113.3","session":"s"`: `{"source":"SESSION","remaining":91}`,
		`"ip":"2001:db8:2::2"`:             `{"remaining":89}`,
		`"token":"` + goldenToken + `"`:    `{"identity":"publisher:p","limit_name":"publisher_rps","remaining":30}`,
		`"ip":"203.0.113.4","host":"example.com","method":"POST","path":"/login"`: `{"limit_name":"rule:login","remaining":8}`,
	} {
		wantJSON(t, check, d.Check(`{"cost":0,`+check+`}`), want)
	}
	d.Admin("POST", "/customers", `{"id":"gone","name":"Again"}`).Want(409)
	rig.Call(t, "POST", d.AdminURL("/api/v1/session"), `{"name":"ann","password":"`+goldenPassword+`"}`).Want(200)
	if series := scrape(t, d.Daemon); series["limiterd_last_backup_timestamp_seconds"] == 0 || series[jobSeries("failing", "retention")] != 0 {
		t.Error("the time of the last backup is lost, or retention fails")
	}
	d.Stop()
	if warnings := d.LogLines("level", "warn"); len(warnings) > 1 { // one may say that the valve is tripped
		t.Errorf("the log warns: %v", warnings)
	}
}

// These records show through no route, or only for a week.
func TestSessionsReceiptsAndTheSpoolAreKept(t *testing.T) {
	inEachFormat(t, wantSessionsReceiptsAndSpool)
}

func wantSessionsReceiptsAndSpool(t *testing.T, format int) {
	open := func(name string) *storage.DB {
		db, err := storage.Open(goldenData(t, format, name))
		must(t, err)
		t.Cleanup(func() { must(t, db.Close()) })
		return db
	}
	primary, follower, cookie := open("primary"), open("follower"), golden(t, format, "cookie")
	synctest.Test(t, func(t *testing.T) { // whose clock is in the year 2000
		accounts, err := auth.Load(primary.Admins(), time.Now, true)
		must(t, err)
		if who, ok := accounts.Session(string(cookie)); !ok || who.Name != "ann" {
			t.Errorf("the session is of %q", who.Name)
		}
	})

	// By this clock, none of the file's samples is past retention.
	db := tables.New(primary.Usage(), usagerecord.NewRecorder(1), usage.Host{Now: func() time.Time { return usage.Slot(5_900_000).Time() }})
	ledger := billing.NewLedger(db, policy.Default())
	committer := commit.New(db, ledger, activity.NewLog(db, policy.Default, 1))
	requests := func() (sum int64) {
		all, err := ledger.Samples("acme", 0, 1<<30, 1000)
		must(t, err)
		for _, s := range all {
			sum += s.Requests
		}
		return sum
	}
	before := requests()
	must(t, committer.Commit(&usage.Batch{Node: "flooded", Number: 1, Traffic: []usage.Traffic{{Customer: "acme", Samples: []usage.Sample{{Slot: 5_900_000, Requests: 100}}}}}))
	spool, err := follower.OpenSpool()
	must(t, err)
	spooled, _, err := spool.Oldest(100, mib)
	must(t, err)
	for _, data := range spooled {
		batch, err := usage.DecodeBatch(data)
		must(t, err)
		must(t, committer.Commit(batch))
	}
	if added := requests() - before; added != 4 {
		t.Errorf("%d requests were added, want the spool's 4 and none of a batch that has a receipt", added)
	}

	var edition struct{ Installation string }
	_, err = follower.LoadPolicyCopy(&edition)
	must(t, err)
	if id, err := primary.Installation(); err != nil || id != edition.Installation {
		t.Errorf("the primary is %q (%v), and its follower knows it as %q", id, err, edition.Installation)
	}
}

func TestAFollowersFileHasThePolicy(t *testing.T) {
	inEachFormat(t, func(t *testing.T, format int) {
		noRedis := rig.FreeAddress(t)
		d := rig.Start(t, rig.Config{Data: goldenData(t, format, "follower"), Args: []string{"--follower", "--redis", "redis://" + noRedis}})
		wantJSON(t, "a check", d.Check(`{"ip":"198.51.100.1"}`), `{"identity":"customer:acme","limit":40}`)
	})
}
