package torture

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/activity"
	"github.com/limiterd/limiterd/engine/usage/commit"
	usagerecord "github.com/limiterd/limiterd/engine/usage/record"
	"github.com/limiterd/limiterd/engine/usage/tables"
	"github.com/limiterd/limiterd/storage"
)

var makeGolden = flag.Bool("golden", false, "write the golden files of the current format")

// The files of a format that has been released are never made again: they stand for users' databases.
func TestMakeGolden(t *testing.T) {
	if !*makeGolden {
		return
	}
	t.Run("primary and follower", makeGoldenNodes)
	t.Run("plans", makeGoldenPlans)
}

// goldenRedis starts a Redis, and returns the flags of a node that uses it.
func goldenRedis(t *testing.T) []string {
	redis := rig.FreeAddress(t)
	rig.Spawn(t, "redis-server", "--bind", "127.0.0.1", "--port", fmt.Sprint(netip.MustParseAddrPort(redis).Port()), "--save", "").AwaitPort(redis)
	return []string{"--redis", "redis://" + redis, "--redis-timeout", "30s"}
}

func makeGoldenNodes(t *testing.T) {
	shared := goldenRedis(t)
	d := startAt(t, "2026-02-28T22:01:00Z", rig.Config{Args: shared})
	writeGoldenPolicy(d.Daemon)
	d.Admin("POST", "/usage/import", joined(288, "\n", func(i int) string {
		return fmt.Sprintf("acme,%s,%d,100", slotAfter(time.Date(2026, 2, 27, 0, 0, 0, 0, time.UTC), i), 1000+i)
	})).Want(200)
	d.Check(`{"ip":"198.51.100.1","cost":3}`).Want(200)
	follower := startAt(t, "2026-02-28T22:01:00Z", rig.Config{Args: append(shared, "--follower")})
	rig.Eventually(t, "the follower to have the policy", func() bool { return rig.Call(t, "GET", follower.URL("/readyz"), nil).Status == 200 })
	d.Admin("DELETE", "/customers/gone", nil).Want(204) // which the follower keeps as an edit to its copy
	rig.Eventually(t, "the follower to have the edit", func() bool { return follower.Admin("GET", "/customers/gone", nil).Status == 404 })
	d.Stop()
	follower.Check(`{"ip":"198.51.100.1","cost":4}`).Want(200)
	follower.Stop()
	saveGolden(t, "follower", contentOf(t, databaseIn(follower.Data)))

	// From here on it runs alone, so that its limit state is in the file.
	d.Args = nil
	d.stepClock(38 * time.Hour)
	d.Restart()
	rig.Eventually(t, "February to be closed", func() bool { return len(d.Events("customer=acme&type=month.closed")) > 0 })
	d.Admin("POST", "/usage/import", "acme,2026-02-26T10:00:00Z,50").Want(200) // revises February
	d.Admin("POST", "/admins", `{"name":"ann","role":"viewer","password":"`+goldenPassword+`"}`).Want(201)
	signIn := rig.Call(t, "POST", d.AdminURL("/api/v1/session"), `{"name":"ann","password":"`+goldenPassword+`"}`).Want(200)
	saveGolden(t, "cookie", []byte((&http.Response{Header: signIn.Header}).Cookies()[0].Value))
	d.Admin("GET", "/backup", nil).Want(200)
	writeGoldenLimits(d)
	d.Stop()
	addCrowdedHour(t, d.Data, d.now())
	rig.Run(t, "compact", "--data", d.Data).Want(0)
	saveGolden(t, "primary", contentOf(t, databaseIn(d.Data)))
}

func writeGoldenPolicy(d *rig.Daemon) {
	d.Admin("PATCH", "/settings", `{"anonymous_hourly":100,"publisher_rps":0.001,"publisher_burst":50,"session_cookie":"sid","trusted_proxies":["192.0.2.0/24"]}`).Want(200)
	for _, create := range [][2]string{
		{"/tiers", `{"name":"Gold","rps":0.001,"burst":40}`},
		{"/customers", `{"id":"acme","name":"Acmé, Inc.","tier":"gold","state":"ENFORCEMENT","contact":"ops@example.com","notes":"Pays yearly"}`},
		{"/customers", `{"name":"Trial","safety_valve_rps":0.5}`},
		{"/customers", `{"name":"Gone"}`},
		{"/bindings", `{"cidr":"198.51.100.0/25","customer":"acme","note":"Office"}`},
		{"/bindings", `{"cidr":"2001:db8:1::/48","customer":"trial"}`},
		{"/tokens", fmt.Sprintf(`{"id":"ci","publisher":"p","expires":"2126-01-01T00:00:00Z","sha256":"%x"}`, sha256.Sum256([]byte(goldenToken)))},
		{"/rules", `{"id":"login","host":"example.com","methods":["POST"],"path":"/login","cidrs":["203.0.113.0/24"],"cost":2,"limit":{"count":10,"seconds":86400}}`},
		{"/rules", `{"id":"watch","identities":["publisher:q"],"shadow":true,"limit":{"count":0,"seconds":60}}`},
	} {
		d.Admin("POST", create[0], create[1]).Want(201)
	}
}

func writeGoldenLimits(d *clocked) {
	for _, check := range []string{
		`{"ip":"198.51.100.1","cost":15}`, `{"ip":"198.51.100.1","cost":41}`,
		`{"ip":"203.0.113.1","cost":7}`, `{"ip":"203.0.113.2","cost":100}`, `{"ip":"203.0.113.2"}`,
		`{"ip":"203.0.113.3","session":"s","cost":9}`, `{"ip":"2001:db8:2::1","cost":11}`,
		`{"ip":"203.0.113.4","host":"example.com","method":"POST","path":"/login"}`,
		`{"token":"` + goldenToken + `","cost":20}`, `{"publisher":"q"}`,
	} {
		d.Check(check)
	}
	// A window with hits in two minutes is stored in another form than one with hits in one.
	rig.Call(d.t, "POST", d.probeURL("/clock?advance=61s"), nil).Want(200)
	d.Check(`{"ip":"203.0.113.1","cost":6}`).Want(200)
	d.Check(`{"ip":"2001:db8:1::1","cost":5}`) // trips the valve
}

// addCrowdedHour stores one part of the next hour as a flood leaves it, which takes far less room than the flood.
func addCrowdedHour(t *testing.T, data string, now time.Time) {
	recorder := usagerecord.NewRecorder(5_000_000)
	for i := range 1_200_000 {
		id, err := identity.Parse("ip:" + stranger(i))
		must(t, err)
		recorder.Record(now.Add(time.Hour), []engine.Decision{{Identity: id, Source: identity.IP, Allowed: true, Cost: 1}})
	}
	batch := recorder.Drain()
	batch.Node, batch.Number, batch.Counts = "flooded", 1, slices.Clip(batch.Counts[:1])
	db, err := storage.Open(data)
	must(t, err)
	store := tables.New(db.Usage(), recorder, usage.Host{Now: time.Now})
	must(t, errors.Join(commit.New(store, activity.NewLog(store, policy.Default, 5_000_000)).Commit(batch), db.Close()))
}

func saveGolden(t *testing.T, name string, content []byte) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(content)
	must(t, errors.Join(err, w.Close()))
	must(t, os.WriteFile(goldenPath(storage.Format, name), packed.Bytes(), 0o644))
}
