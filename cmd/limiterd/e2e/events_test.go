package e2e

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

func typesOf(events []rig.Event) string {
	var types []string
	for _, e := range events {
		types = append(types, e.Type)
	}
	return strings.Join(types, " ")
}

func accepting(int) int { return 204 }

func addSmallCustomer(d *rig.Daemon, fields string) {
	d.Admin("POST", "/tiers", `{"id":"small","name":"Small","rps":5}`).Want(201)
	d.Admin("POST", "/customers", `{"id":"acme","tier":"small",`+fields+`}`).Want(201)
}

// importBusyDays gives acme 10 requests a second on each of the last days.
func importBusyDays(d *rig.Daemon, days int) {
	var rows strings.Builder
	for i := range days * 20 {
		fmt.Fprintf(&rows, "acme,%s,3000\n", time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -1-i/20).Add(time.Duration(i%20)*5*time.Minute).Format(time.RFC3339))
	}
	d.Admin("POST", "/usage/import?replace=true", rows.String()).Want(200)
}

func TestADeadWebhookDelaysNoOtherAndLosesNothing(t *testing.T) {
	t.Parallel()
	d := rig.Start(t, rig.Config{})
	addSmallCustomer(d, `"name":"Acme"`)
	silent, err := net.Listen("tcp", "127.0.0.1:0") // it takes connections, and never answers
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	d.CLI("webhooks", "add", "http://"+silent.Addr().String()).Want(0, "whsec_", "not shown again")
	var status atomic.Int64
	status.Store(307)
	moved, sound := rig.NewReceiver(d, func(int) int { return int(status.Load()) }), rig.NewReceiver(d, accepting, "customer.state_changed")

	d.CLI("customers", "set", "acme", "--enforce-at", "30d").Want(0)
	d.Admin("PATCH", "/customers/acme", `{"state":"ENFORCEMENT"}`).Want(200)
	rig.Eventually(t, "the sound receiver's event", func() bool { return len(sound.Accepted()) > 0 })
	if got := sound.Accepted(); typesOf(got) != "customer.state_changed" || got[0].Customer != "acme" || got[0].Data["actor"] != "(token)" {
		t.Errorf("it got %+v", got)
	}
	rig.Eventually(t, "the redirect to show", func() bool {
		return strings.Count(d.Admin("GET", "/webhooks/"+moved.ID+"/deliveries?state=pending", nil).Body, "redirects are not followed") == 2
	})
	// The silent one's second event may wait in the log until its first attempt has timed out.
	if page := rig.Call(t, "GET", d.URL("/metrics"), nil).Body; !regexp.MustCompile(`limiterd_webhook_deliveries_pending [34]\n`).MatchString(page) {
		t.Error("the metrics do not show the pending deliveries")
	}
	d.CLI("webhooks", "test", moved.ID).Want(1, "answered 307")

	d.Kill()
	status.Store(410)
	d.Restart()
	rig.Eventually(t, "410 to disable it", func() bool { return d.Admin("GET", "/webhooks/"+moved.ID, nil).Object()["disabled"] == true })
	d.Admin("PATCH", "/customers/acme", `{"state":"EVALUATION"}`).Want(200)
	status.Store(200)
	d.CLI("webhooks", "set", moved.ID, "--enabled").Want(0)
	rig.Eventually(t, "all three events", func() bool { return len(moved.Accepted()) == 3 })
	for i, e := range d.Events("") {
		if moved.Accepted()[i].ID != e.ID {
			t.Errorf("event %d is %+v, and %+v arrived", i, e, moved.Accepted()[i])
		}
	}
	d.CLI("webhooks", "test", sound.ID).Want(0, "delivered")
	d.CLI("webhooks", "deliveries", sound.ID).Want(0, "delivered")
	d.CLI("events", "--customer", "acme").Want(0, "customer.enforcement_scheduled")
	if got := fieldOfPages(d, "/events?limit=1&order=desc", "type"); len(got) != 3 || got[2] != "customer.enforcement_scheduled" {
		t.Errorf("page by page: %v", got)
	}
	d.CLI("webhooks", "remove", moved.ID).Want(0)
	d.Admin("GET", "/webhooks/"+moved.ID+"/deliveries", nil).Want(404)
	if shown := d.Admin("GET", "/webhooks", nil).Body + d.Admin("GET", "/audit", nil).Body + d.Log(); strings.Contains(shown, "whsec_") {
		t.Error("a secret is shown again")
	}
	d.CLI("webhooks", "set", sound.ID, "--url", "http://me:hidden@127.0.0.1:9/hidden?key=hidden").Want(0)
	d.CLI("webhooks", "remove", sound.ID).Want(0)
	if audit := d.Admin("GET", "/audit", nil).Body; strings.Contains(audit, "hidden") || !strings.Contains(audit, "http://127.0.0.1:9/") {
		t.Errorf("the audit log must have a URL's host and no more: %s", audit)
	}
	d.Stop()
}

func TestBadWebhooksAndQueriesNameTheirField(t *testing.T) {
	t.Parallel()
	d := rig.Start(t, rig.Config{})
	for body, field := range map[string]string{
		`{"url":"ftp://example.com"}`: "url", `{"url":"example.com/hook"}`: "url", `{"url":"https://example.com:99999"}`: "url",
		`{"url":"https://example.com","events":["month.closed","month.ended"]}`: "events[1]",
	} {
		wantInBody(t, d.Admin("POST", "/webhooks", body).Want(422), `"body.`+field+`"`)
	}
	wantInBody(t, d.Admin("GET", "/events?type=month.ended", nil).Want(422), "query.type")
	wantInBody(t, d.Admin("GET", "/events?customer=nobody", nil).Want(422), "query.customer")
	wantInBody(t, d.Admin("GET", "/mail", nil).Want(200), `"configured":false`)
	if d.Args = []string{"--smtp-url", "smtp://127.0.0.1:1"}; d.TryStart() || !strings.Contains(d.Log(), "--mail-from") {
		t.Errorf("with no sender: %s", d.Log())
	}
}

func TestMailWaitsForItsServerAndImportsMailNobody(t *testing.T) {
	t.Parallel()
	mailbox := rig.NewMailbox(t)
	d := rig.Start(t, rig.Config{Args: mailbox.Args})
	const name = `Möwe & <Söhne> "Bcc: eve@example.com"`
	addSmallCustomer(d, fmt.Sprintf(`"name":%q,"emails":["ops@acme.example","cfo@acme.example"]`, name))
	d.CLI("settings", "set", "mail_events=customer.state_changed,p95.revised,month.closed").Want(0)
	importBusyDays(d, 40)
	d.Admin("PATCH", "/customers/acme", `{"state":"ENFORCEMENT"}`).Want(200)
	rig.Eventually(t, "the failure to show", func() bool { return d.Admin("GET", "/mail", nil).Object()["last_error"] != "" })
	wantInBody(t, rig.Call(t, "GET", d.URL("/metrics"), nil), "limiterd_mail_deliveries_pending 2\n")

	d.Kill()
	mailbox.Start()
	d.Restart()
	rig.Eventually(t, "both mails", func() bool { return len(d.Admin("GET", "/mail/deliveries?state=delivered", nil).Items()) == 2 })
	mails := mailbox.Mails()
	for _, mail := range mails {
		if mail.Subject != name+": the Small tier is now enforced" || len(mail.To) != 1 || len(mail.Bcc) != 0 || !strings.Contains(mailbox.Text(mail), "The traffic of "+name) {
			t.Errorf("%+v: %s", mail, mailbox.Text(mail))
		}
	}
	if len(mails) != 2 || len(d.Events("type=month.closed")) == 0 {
		t.Errorf("%d mails, for the events %s", len(mails), typesOf(d.Events("")))
	}
	d.CLI("mail").Want(0, "cfo@acme.example delivered")
}

func TestEnforceAtIsCarriedOutOnTimeOrAtTheNextStart(t *testing.T) {
	t.Parallel()
	d := rig.Start(t, rig.Config{Probed: true})
	inDays := func(days int) string { return time.Now().AddDate(0, 0, days).UTC().Format(time.RFC3339) }
	addSmallCustomer(d, `"name":"Acme","enforce_at":"`+inDays(1)+`"`)
	d.Admin("POST", "/customers", `{"name":"Later","tier":"small","enforce_at":"`+inDays(3)+`"}`).Want(201)
	state := func(id string) any { return d.Admin("GET", "/customers/"+id, nil).Object()["state"] }
	rig.Call(t, "POST", "http://"+d.ProbeListen+"/clock?advance=25h", nil).Want(200)
	if rig.Eventually(t, "the switch", func() bool { return state("acme") == "ENFORCEMENT" }); state("later") != "EVALUATION" {
		t.Error("a customer was enforced early")
	}
	d.Env = []string{"BENCH_WALL_STEP=80h"}
	d.Restart()
	wantInBody(t, d.Check(`{"customer":"later"}`), `"limit_name":"tier"`)
	if got := d.Events("customer=later"); typesOf(got) != "customer.enforcement_scheduled customer.state_changed" || got[1].Data["actor"] != "(enforce_at)" {
		t.Errorf("%+v", got)
	}
}

func TestAutoEnforceSchedulesAndCallsOff(t *testing.T) {
	t.Parallel()
	d := rig.Start(t, rig.Config{})
	addSmallCustomer(d, `"name":"Acme"`)
	d.Admin("POST", "/tiers", `{"id":"large","name":"Large","rps":50}`).Want(201)
	scheduled := func() bool { return d.Admin("GET", "/customers/acme", nil).Object()["enforce_at"] != nil }
	awaitRounds := func() {
		for range 2 {
			series := func() string {
				_, rest, _ := strings.Cut(rig.Call(t, "GET", d.URL("/metrics"), nil).Body, `success_timestamp_seconds{name="auto_enforce"}`)
				return strings.SplitN(rest, "\n", 2)[0]
			}
			last := series()
			rig.Eventually(t, "a round of the job", func() bool { return series() != last })
		}
	}
	importBusyDays(d, 3)
	d.CLI("settings", "set", "auto_enforce.days_above=4", "auto_enforce.grace_days=14").Want(0)
	if awaitRounds(); scheduled() {
		t.Fatal("three days were taken for four")
	}
	d.CLI("settings", "set", "auto_enforce.days_above=2").Want(0)
	rig.Eventually(t, "the schedule", scheduled)
	d.Admin("PATCH", "/customers/acme", `{"tier":"large"}`).Want(200)
	rig.Eventually(t, "it to be called off", func() bool { return !scheduled() })
	// The days that it was called off for do not count again.
	d.Admin("PATCH", "/customers/acme", `{"tier":"small"}`).Want(200)
	awaitRounds()
	events := slices.DeleteFunc(d.Events(""), func(e rig.Event) bool { return !strings.Contains(e.Type, "enforcement") })
	if typesOf(events) != "customer.enforcement_scheduled customer.enforcement_cancelled" || events[0].Data["automatic"] != true {
		t.Errorf("%+v", events)
	}
}

func TestQuotaAndValveEventsComeOnceFromSeveralNodes(t *testing.T) {
	t.Parallel()
	n := startNodes(t, startRedis(t, "redis-server").url())
	primary := n.all[0]
	primary.Admin("POST", "/tiers", `{"id":"plan","name":"Plan","limits":{"monthly":{"count":100,"period":"month"}}}`).Want(201)
	primary.Admin("POST", "/customers", `{"name":"wild","safety_valve_rps":0.01}`).Want(201)
	n.edit("PATCH", "/customers/acme", `{"tier":"plan"}`)
	for _, cost := range []int{27, 1, 10} { // each node sees the quota above 80%, and then used up
		for _, d := range n.all {
			d.Check(checkOf("192.0.2.1", cost)).Want(200)
		}
	}
	n.awaitUsage(114)
	primary.Restart()
	primary.Check(checkOf("192.0.2.1", 1)).Want(200)
	n.awaitUsage(115)
	n.all[1].Check(`{"customer":"wild","cost":50}`)
	rig.Eventually(t, "the valve's event", func() bool { return typesOf(primary.Events("customer=wild")) == "valve.tripped" })
	primary.Restart()
	got := strings.Fields(typesOf(primary.Events("")))
	if slices.Sort(got); strings.Join(got, " ") != "quota.exhausted quota.warning valve.tripped" {
		t.Errorf("%v", got)
	}
	wantInBody(t, n.all[1].Admin("GET", "/events", nil).Want(409), "ask the primary")
}
