package e2e

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// itemFields lists some fields of each item of a list.
func itemFields(d *rig.Daemon, path string, names ...string) string {
	var items []string
	for _, item := range d.Admin("GET", path, nil).Want(200).Items() {
		var values []string
		for _, name := range names {
			values = append(values, fmt.Sprint(item[name]))
		}
		items = append(items, strings.Join(values, " "))
	}
	return strings.Join(items, ", ")
}

func wantItemFields(t *testing.T, d *rig.Daemon, path, names, want string) {
	t.Helper()
	if got := itemFields(d, path, strings.Fields(names)...); got != want {
		t.Errorf("%s of %s:\n got %s\nwant %s", names, path, got, want)
	}
}

func TestABillKeepsItsTierAndItsRevisions(t *testing.T) {
	t.Parallel()
	d := rig.Start(t, rig.Config{})
	d.Admin("PATCH", "/settings", `{"currency":"EUR"}`).Want(200)
	d.Admin("POST", "/tiers", `{"id":"small","name":"Small","rps":2,"price":"19.50"}`).Want(201)
	d.Admin("POST", "/tiers", `{"id":"large","name":"Large","rps":20,"price":"90"}`).Want(201)
	d.Admin("POST", "/customers", `{"id":"moewe","name":"Möwe","tier":"small","contact":"Kasse"}`).Want(201)
	now := time.Now().UTC().Add(-2 * time.Minute) // so that last month is closed even in the first minute of this one
	lastDay := time.Date(now.Year(), now.Month(), 0, 0, 0, 0, 0, time.UTC)
	month := lastDay.Format("2006-01")
	file := func(requests int) (text string) {
		for slot := range 20 {
			text += fmt.Sprintf("moewe,%s,%d\n", lastDay.Add(time.Duration(slot)*5*time.Minute).Format(time.RFC3339), requests)
		}
		return text
	}
	d.Admin("POST", "/usage/import", file(1500)).Want(200)
	if fit := d.Admin("GET", "/customers/moewe", nil).Want(200).Object()["tier_fit"]; now.Month() == time.Now().UTC().Add(time.Minute).Month() &&
		fmt.Sprint(fit) != "map[above_tier:true covering_tier:large covering_tier_name:Large p95_offered_rps:5 period:"+month+" tier_rps:2]" {
		t.Errorf("tier_fit is %v", fit)
	}

	d.Admin("PATCH", "/tiers/small", `{"name":"Starter","rps":9,"price":"25"}`).Want(200)
	d.Admin("DELETE", "/tiers/large", nil).Want(204)
	d.Restart()
	report := "/reports/monthly?period=" + month
	wantItemFields(t, d, report, "tier_name tier_rps price currency covering_tier partial contact", "Small 2 19.50 EUR large true Kasse")
	d.CLI("report", month).Want(0, "19.50 EUR Kasse")

	d.Admin("POST", "/usage/import?replace=true", file(300)).Want(200)
	wantItemFields(t, d, "/customers/moewe/p95/revisions?period="+month, "revision cause p95_rps price", "1 import 5 19.50, 2 import 1 19.50")
	d.CLI("p95", "moewe", "--revisions", "all").Want(0, lastDay.Format(time.DateOnly)+" 2", month+" 2")
	d.Admin("GET", "/customers/moewe/p95/revisions?period=soon", nil).Want(422)

	// Excel reads a CSV file as UTF-8 only if it starts with a byte order mark, which would spoil a program's first column.
	plain, marked := d.Admin("GET", report+"&format=csv", nil).Want(200).Body, d.Admin("GET", report+"&format=csv&bom=true", nil).Want(200).Body
	rows, err := csv.NewReader(strings.NewReader(plain)).ReadAll()
	if err != nil || rows[0][0] != "customer" || !slices.Contains(rows[1], "Möwe") || marked != "\xef\xbb\xbf"+plain {
		t.Errorf("the files are %q and %q (%v)", plain, marked, err)
	}

	d.Admin("DELETE", "/customers/moewe", nil).Want(204)
	wantItemFields(t, d, report, "name deleted price", "Möwe true 19.50")
	wantItemFields(t, d, "/customers/moewe/breakdown?from="+month, "kind requests", "other 6000")
}

func TestADeletedCustomerWithAPriceAndNoTrafficStaysInTheReport(t *testing.T) {
	t.Parallel()
	d := rig.Start(t, rig.Config{})
	d.Admin("POST", "/tiers", `{"id":"small","rps":2,"price":"19.50"}`).Want(201)
	for id, tier := range map[string]string{"idle": "small", "free": ""} {
		d.Admin("POST", "/customers", map[string]string{"id": id, "tier": tier}).Want(201)
		d.Admin("DELETE", "/customers/"+id, nil).Want(204)
	}
	deleted := d.Admin("GET", "/customers/idle?deleted=true", nil).Want(200).Object()["deleted"].(string)
	wantItemFields(t, d, "/reports/monthly?period="+deleted[:len("2026-02")], "customer deleted slots price", "idle true 0 19.50")
	wantItemFields(t, d, "/reports/monthly?period=2020-01", "customer", "")
}

func TestTheBreakdownNamesBindingsAndTokens(t *testing.T) {
	t.Parallel()
	d := startWithCustomer(t)
	token := d.Admin("POST", "/tokens", `{"id":"ci","customer":"acme"}`).Want(201).Object()
	wantItemFields(t, d, "/tokens", "last_used", "<nil>")
	d.Check(`{"ip":"198.51.100.7","cost":3}`).Want(200)
	d.Check(`{"customer":"acme"}`).Want(200)
	ticket := d.Check(map[string]any{"ip": "203.0.113.1", "token": token["token"], "settle": true}).Want(200).Object()["ticket"]
	rig.Call(t, "POST", d.URL("/v1/settle"), map[string]any{"ticket": ticket, "cost": 40}).Want(200)
	for range 2 {
		// They are sorted here, since the checks may lie on both sides of midnight.
		wantSorted := []string{"binding 198.51.100.0/24 3", "other  1", "token  40"}
		if got := strings.Split(itemFields(d, "/customers/acme/breakdown", "kind", "label", "requests"), ", "); !slices.Equal(slices.Sorted(slices.Values(got)), wantSorted) {
			t.Errorf("the breakdown is %q", got)
		}
		if used, err := time.Parse(time.RFC3339, itemFields(d, "/tokens", "last_used")); err != nil || time.Since(used) > time.Hour {
			t.Errorf("last_used is %v (%v)", used, err)
		}
		d.Restart()
	}
	if totals := usageTotals(d, "/customers/acme/usage?limit=9"); totals != [2]int64{44, 0} {
		t.Errorf("the samples come to %v", totals)
	}
	d.CLI("usage", "breakdown", "acme").Want(0, "token ci - 40 0")
	d.Admin("GET", "/customers/nobody/breakdown", nil).Want(404)
}

func TestAnAddressLeadsToWhoeverWasDeniedThere(t *testing.T) {
	t.Parallel()
	d := startWithCustomer(t)
	d.Admin("PATCH", "/settings", `{"anonymous_hourly":1}`).Want(200)
	d.Check(`{"ip":"2001:db8:5:6::1","session":"a cookie"}`).Want(200)
	session := d.Check(`{"ip":"2001:db8:5:6::1","session":"a cookie"}`).Want(429).Object()["identity"].(string)
	d.Check(`{"ip":"2001:db8:5:7::1"}`).Want(200)
	d.Check(`{"ip":"203.0.113.9"}`).Want(200)

	for _, pasted := range []string{"2001:db8:5:6::2", "[2001:db8:5:6::1]:443", "ip:2001:db8:5:6::/64"} {
		wantItemFields(t, d, "/callers?address="+pasted, "identity denials", session+" 1, ip:2001:db8:5:6::/64 0")
	}
	wantItemFields(t, d, "/callers?address=198.51.100.7:5123", "identity source", "customer:acme CIDR")
	wantItemFields(t, d, "/breaches?address=2001:db8:5:6::2&limit_name=anonymous_hourly", "identity count", session+" 1")
	wantItemFields(t, d, "/breaches?address=203.0.113.9", "identity", "")
	d.Admin("GET", "/callers?address=example.com", nil).Want(422)
	d.CLI("identities", "--address", "2001:db8:5:6::1").Want(0, session+" SESSION 1")

	wantItemFields(t, d, "/identities?group=network", "network addresses requests denied", "2001:db8:5::/48 1 3 1, 203.0.113.0/24 1 1 0")
	d.CLI("identities", "--group", "network", "--from", "7d").Want(0, "203.0.113.0/24 1 1 0")
	if pages := usagePages[usageItem](d, "/networks?limit=1"); len(pages) != 2 {
		t.Errorf("pages of one network: %+v", pages)
	}
}

func TestABackupHasAllThatWasCountedBeforeIt(t *testing.T) {
	t.Parallel()
	d := startWithCustomer(t)
	d.Check(`{"ip":"198.51.100.7","cost":77}`).Want(200)
	d.Check(`{"ip":"203.0.113.7","cost":5}`).Want(200)
	data := t.TempDir()
	if err := os.WriteFile(filepath.Join(data, "limiterd.db"), []byte(d.Admin("GET", "/backup", nil).Want(200).Body), 0o600); err != nil {
		t.Fatal(err)
	}
	restored := rig.Start(t, rig.Config{Data: data})
	samples, counts := usageTotals(restored, "/customers/acme/usage?limit=9"), usageTotals(restored, "/identities?identity=ip:203.0.113.7")
	if samples[0] != 77 || counts[0] != 5 {
		t.Errorf("the backup has the samples %v and the counts %v", samples, counts)
	}
}
