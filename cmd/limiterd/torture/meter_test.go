package torture

import (
	"fmt"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

const (
	samples      = "samples"
	hourlyCounts = "hourly counts"
	limitState   = "limit state"

	meteredLimit = 100_000_000
	// tinyQuota is a daily quota that the metered batches soon use up, which causes events.
	tinyQuota = 5
)

// lossBounds is how far back a kill may lose each kind of count.
func lossBounds() map[string]time.Duration {
	return map[string]time.Duration{samples: 5 * time.Second, hourlyCounts: 30 * time.Second, limitState: 30 * time.Second}
}

// A meter is one count that each metered batch raises by 1.
type meter struct {
	kind, caller string
	read         func(d *rig.Daemon) int64
	monthly      bool // it starts afresh with each month

	last int64 // at the start of this life
}

// newMeters makes customers, plans and rules with a window of a year. It gives the metered batch, and its meters.
func newMeters(d *rig.Daemon) (metered string, meters []*meter) {
	d.Admin("POST", "/customers", `{"name":"live","safety_valve_rps":1000000}`).Want(201)
	d.Admin("POST", "/bindings", `{"cidr":"198.51.100.1","customer":"live"}`).Want(201)
	d.Admin("POST", "/rules", fmt.Sprintf(`{"path":"/metered","limit":{"count":%d,"seconds":31622400}}`, meteredLimit)).Want(201)
	d.Admin("PATCH", "/settings", `{"anonymous_hourly":1000000000,"anonymous_retention_days":90}`).Want(200)
	d.Admin("POST", "/rules", fmt.Sprintf(`{"id":"keyed","path":"/keyed","limit":{"count":%d,"seconds":31622400,"per":["key:account"]}}`, meteredLimit)).Want(201)
	d.Admin("POST", "/tiers", fmt.Sprintf(`{"name":"plan","limits":{"monthly":{"count":%d,"period":"month"}}}`, meteredLimit)).Want(201)
	d.Admin("POST", "/tiers", fmt.Sprintf(`{"name":"tiny","limits":{"daily":{"count":%d,"period":"day"}}}`, tinyQuota)).Want(201)
	d.Admin("POST", "/customers", `{"name":"planned","tier":"plan","state":"ENFORCEMENT"}`).Want(201)
	d.Admin("POST", "/customers", `{"name":"alerted","tier":"tiny","safety_valve_rps":1000000}`).Want(201)

	meters = []*meter{{kind: samples, caller: "customer:live", read: func(d *rig.Daemon) int64 { return requestsIn(samplesOf(d, "live")) }}}
	checks := joined(4, ",", func(i int) string {
		ip := fmt.Sprint("198.51.100.", i+1)
		caller, fields := "ip:"+ip, `{"ip":"`+ip+`","path":"/metered"`
		if i == 0 {
			caller = "customer:live"
		}
		meters = append(meters,
			&meter{kind: hourlyCounts, caller: caller, read: func(d *rig.Daemon) int64 { return requestsIn(hoursOf(d, caller)) }},
			&meter{kind: limitState, caller: caller, read: usedBy(fields)})
		return fields + "}"
	})
	const customer, publisher, key = `{"customer":"planned"`, `{"publisher":"planned","tier":"plan"`, `{"ip":"198.51.100.9","path":"/keyed","keys":{"account":"ann"}`
	meters = append(meters,
		&meter{kind: limitState, caller: "customer:planned", read: usedBy(customer), monthly: true},
		&meter{kind: limitState, caller: "publisher:planned", read: usedBy(publisher), monthly: true},
		&meter{kind: limitState, caller: "the account ann", read: usedBy(key)})
	return `{"checks":[` + checks + "," + customer + "}," + publisher + "}," + key + `},{"customer":"alerted"}]}`, meters
}

// usedBy reads what is used of the tightest limit of a check, which is given without its closing brace.
func usedBy(check string) func(d *rig.Daemon) int64 {
	return func(d *rig.Daemon) int64 {
		return meteredLimit - int64(d.Check(check + `,"cost":0}`).Want(200).Object()["remaining"].(float64))
	}
}
