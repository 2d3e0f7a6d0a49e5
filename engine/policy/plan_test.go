package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
)

func patched[T any](object *T, text string) T {
	var fields Fields
	must(0, json.Unmarshal([]byte(text), &fields))
	result := *object
	must(0, fields.Patch(&result))
	return result
}

func TestAPatchMergesALimitOrChangesItsKind(t *testing.T) {
	d := Default().Edit()
	rule := must(d.PutRule(Rule{Limit: &Limit{Count: new(int64(5)), Seconds: 60, Unit: UnitRequests, Per: []string{"ip"}}}))
	for patch, want := range map[string]string{
		`{"count":6}`:                     `{"count":6,"seconds":60,"unit":"requests","per":["ip"]}`,
		`{"period":"day","per":null}`:     `{"count":5,"period":"day","unit":"requests"}`,
		`{"period":"day","seconds":null}`: `{"count":5,"period":"day","unit":"requests","per":["ip"]}`,
		`{"rps":2}`:                       `{"rps":2,"unit":"requests","per":["ip"]}`,
		`{"concurrent":2}`:                `{"concurrent":2,"per":["ip"]}`,
	} {
		got := must(d.PutRule(patched(rule, `{"limit":`+patch+`}`)))
		if text := string(must(json.Marshal(got.Limit))); text != want {
			t.Errorf("%s gave %s, want %s", patch, text, want)
		}
	}
}

func TestTheCoveringTier(t *testing.T) {
	d := Default().Edit()
	for _, text := range []string{
		`{"id":"quota","limits":{"a":{"count":1,"period":"day"}}}`, `{"id":"shut","rps":5,"burst":0}`, `{"id":"off","rps":0}`,
		`{"id":"dear","rps":10,"price":"100"}`, `{"id":"fair","rps":10,"price":"99.50"}`, `{"id":"large","rps":50}`,
	} {
		must(putJSON(d, KindTier, text))
	}
	for p95, want := range map[float64]string{0: "fair", 10: "fair", 10.01: "large", 51: ""} {
		if got, ok := CoveringTier(d.Tiers(), p95); ok != (want != "") || ok && got.ID != want {
			t.Errorf("%v is covered by %+v, want %q", p95, got, want)
		}
	}
	if quota, _ := d.Tier("quota"); quota.Covers(0) || quota.ExceededBy(1e9) {
		t.Error("a tier with no rate is compared with a p95")
	}
}

func TestATierInUseAndANameInUseAreConflicts(t *testing.T) {
	d := samplePolicy().Edit()
	second := must(d.PutCustomer(Customer{Name: "Second", Tier: "pro"}))
	must(d.PutRule(Rule{ID: "paid", Tiers: []string{"pro"}, Last: true}))
	basic := must(d.PutTier(Tier{Name: "Basic", RPS: new(1.0)}))
	_, renamedTier := d.PutTier(patched(basic, `{"name":"PRO"}`))
	_, renamedCustomer := d.PutCustomer(patched(second, `{"name":"acme"}`))
	for want, err := range map[string]error{
		`2 customers, such as "acme" and by 1 rule, "paid"`: d.DeleteTier("pro"), `"pro" is already named`: renamedTier, `"acme" is already named`: renamedCustomer,
	} {
		if conflict, ok := errors.AsType[*ConflictError](err); !ok || !strings.Contains(conflict.Message, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOnlyAnUntouchedScheduleStaysAutomatic(t *testing.T) {
	for patch, want := range map[string]string{
		`{"notes":"x"}`: "true true", `{"enforce_at":"2031-01-01T00:00:00Z"}`: "true false", `{"enforce_at":null}`: "false false",
		`{"state":"ENFORCEMENT"}`: "false false", `{"tier":null}`: "false false",
	} {
		d := samplePolicy().Edit()
		c := must(d.PutCustomer(patched(must(d.ScheduleEnforcement("acme", time.Unix(5000, 0))), patch)))
		if got := fmt.Sprint(c.EnforceAt != nil, c.EnforceAutomatic); got != want {
			t.Errorf("%s: scheduled and automatic are %s, want %s", patch, got, want)
		}
	}
}

func TestADeletedCustomerKeepsLittleMemory(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const customers = 5000
	store, before := NewStore(samplePolicy(), nil, time.Now), heap()
	for i := range customers {
		name := fmt.Sprint("Company ", i)
		must(store.Update("test", func(d *Draft) error { return second(d.PutCustomer(Customer{Name: name, Tier: "pro"})) }))
		must(store.Update("test", func(d *Draft) error { return d.DeleteCustomer(Slug(name)) }))
	}
	each := (heap() - before) / customers
	if gone, _ := store.Current().DeletedCustomer("company-7"); each > 100 || gone.Name != "Company 7" || gone.Tier != "pro" || gone.Deleted == nil {
		t.Errorf("each keeps %d bytes, such as %+v", each, gone)
	}
	t.Logf("%d bytes each", each)
}
