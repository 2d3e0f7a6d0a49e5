package torture

import (
	"fmt"
	"slices"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// deliveredTypes leaves out p95.revised, of which each import of the victim's history causes dozens.
func deliveredTypes() []string {
	return []string{"customer.state_changed", "quota.warning", "quota.exhausted", "month.closed"}
}

// stateRegister switches a customer's state with each version, so it has exactly as many events as versions.
func stateRegister() *register {
	stateOf := func(version int) string { return []string{"EVALUATION", "ENFORCEMENT"}[version%2] }
	return &register{
		name: "an edit with its event",
		write: func(version int) (string, string, string) {
			return "PATCH", "/customers/switched", fmt.Sprintf(`{"state":%q,"notes":"%d"}`, stateOf(version), version)
		},
		read: func(t *testing.T, d *rig.Daemon) int {
			events := len(d.Events("customer=switched&type=customer.state_changed"))
			wantJSON(t, "the customer, by its events,", d.Admin("GET", "/customers/switched", nil), fmt.Sprintf(`{"state":%q,"notes":"%d"}`, stateOf(events), events))
			return events
		},
	}
}

// checkEvents holds the events of all a victim's lives against their causes, and against what the webhook got.
// It returns their number.
func (v *victim) checkEvents() int {
	t := v.t
	v.Check(fmt.Sprintf(`{"customer":"alerted","cost":%d}`, tinyQuota)).Want(200)
	awaitRun(t, v.Daemon, "usage_flush")
	alerts := map[string]bool{}
	for _, e := range v.Events("customer=alerted") {
		alert := fmt.Sprint(e.Type, " ", e.Data["period_end"], e.Data["period"])
		if alerts[alert] {
			t.Errorf("%+v happened twice", e)
		}
		alerts[alert] = true
	}
	for _, level := range []string{"quota.warning", "quota.exhausted"} {
		if !alerts[level+" "+v.now().AddDate(0, 0, 1).Format("2006-01-02T00:00:00Z")+"day"] {
			t.Errorf("today has no %s: %v", level, alerts)
		}
	}

	// Each import of history has revised January's last day, and each version of a figure after its first is an event.
	revisions := v.Admin("GET", "/customers/c0/p95/revisions?period=2026-01-31&limit=10000", nil).Want(200).Items()
	revised := slices.DeleteFunc(v.Events("customer=c0&type=p95.revised"), func(e rig.Event) bool { return e.Data["period"] != "2026-01-31" })
	if imports := v.registers[len(v.registers)-1].acknowledged; len(revisions) != imports || len(revised) != imports-1 {
		t.Errorf("%d imports made %d versions of a figure, and %d events", imports, len(revisions), len(revised))
	}
	rig.Eventually(t, "one event for February's closing", func() bool { return len(v.Events("customer=live&type=month.closed")) == 1 })

	var events int
	rig.Eventually(t, "the webhook to have every event, and no other", func() bool {
		stored, delivered := map[string]bool{}, v.receiver.Accepted()
		for _, name := range deliveredTypes() {
			for _, e := range v.Events("type=" + name) {
				stored[e.ID] = true
			}
		}
		events = len(stored)
		return len(delivered) == events && !slices.ContainsFunc(delivered, func(e rig.Event) bool { return !stored[e.ID] })
	})
	return events
}
