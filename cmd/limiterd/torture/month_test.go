package torture

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// sendForTwoHours sends each customer one check of 5 rps in each of 24 slots.
func (c *clocked) sendForTwoHours(customers ...string) {
	for range 24 {
		for _, id := range customers {
			c.Check(`{"customer":"` + id + `","cost":1500}`).Want(200)
		}
		c.stepClock(5 * time.Minute)
	}
}

func (c *clocked) report(period string) string {
	var rows []string
	for _, row := range c.Admin("GET", "/reports/monthly?period="+period, nil).Want(200).Items() {
		rows = append(rows, fmt.Sprintln(row["customer"], row["p95_rps"], row["slots"], row["partial"], row["deleted"], row["final"], row["revision"]))
	}
	return strings.Join(rows, "")
}

func TestAMonthEndsByItselfWithADeletedCustomer(t *testing.T) {
	t.Parallel()
	d := startAt(t, "2026-04-28T08:00:00Z", rig.Config{})
	d.Admin("PATCH", "/settings", `{"safety_valve_rps":null}`).Want(200)
	d.Admin("POST", "/customers", `{"name":"gone"}`).Want(201)
	d.sendForTwoHours("gone")
	d.Admin("DELETE", "/customers/gone", nil).Want(204)
	d.stepClock(2 * 24 * time.Hour)
	d.Admin("POST", "/customers", `{"name":"stays"}`).Want(201)
	d.sendForTwoHours("stays")
	if got := d.report("2026-04"); !strings.HasPrefix(got, "gone 5 288 true true false 0\n") {
		t.Errorf("before the month's end:\n%s", got)
	}

	// From here on the clock runs by itself, through the end of the minute that closing waits after midnight.
	d.stepClock(time.Date(2026, 5, 1, 0, 0, 58, 0, time.UTC).Sub(d.now()))
	const want = "gone 5 288 true true true 1\nstays 5 288 true false true 1\n"
	rig.Eventually(t, "April to be closed", func() bool { return d.report("2026-04") == want })
	d.Restart()
	if got := d.report("2026-04"); got != want {
		t.Errorf("after a restart:\n%s", got)
	}
	if got := d.report("2026-05"); strings.Contains(got, "gone") {
		t.Errorf("the next month has the deleted customer:\n%s", got)
	}
}

func TestAMonthIsSealedAtRetention(t *testing.T) {
	t.Parallel()
	d := startAt(t, "2026-04-30T08:00:00Z", rig.Config{})
	d.Admin("PATCH", "/settings", `{"safety_valve_rps":null}`).Want(200)
	d.Admin("POST", "/customers", `{"name":"acme"}`).Want(201)
	d.sendForTwoHours("acme")
	for range 15 { // 90 days, in steps that are short enough to be believed
		d.stepClock(6 * 24 * time.Hour)
		d.Check(`{"customer":"acme"}`).Want(200)
		d.Admin("GET", "/backup", nil).Want(200) // which stores the check, and so notes the date
	}
	const want = "acme 5 288 true false true 1\n"
	april := func() int { return len(records(d.Daemon, "/customers/acme/usage?from=2026-04&to=2026-05")) }
	rig.Eventually(t, "April to be closed", func() bool { return d.report("2026-04") == want })
	if april() != 24 {
		t.Errorf("%d samples are left on their 90th day", april())
	}
	d.stepClock(24 * time.Hour)
	rig.Eventually(t, "April's samples to go", func() bool { return april() == 0 })

	d.Admin("PATCH", "/settings", `{"sample_retention_days":400}`).Want(200)
	if refusal := d.Admin("POST", "/usage/import", "acme,2026-04-30T20:00:00Z,7\n").Want(422); !strings.Contains(refusal.Body, "sealed") {
		t.Errorf("the refusal is %s", refusal.Body)
	}
	if got := d.report("2026-04"); got != want {
		t.Errorf("the sealed month:\n%s", got)
	}
}
