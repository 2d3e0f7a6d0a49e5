package link

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine/event"
	"github.com/limiterd/limiterd/engine/policy"
)

type memoryStore struct {
	records map[string][]byte
	failure error
}

func (m *memoryStore) Load() ([][]byte, error) { return slices.Collect(maps.Values(m.records)), nil }

func (m *memoryStore) Save(key string, record []byte, _ ...policy.AuditEntry) error {
	if record == nil || m.failure != nil {
		return m.Delete([]string{key})
	}
	m.records[key] = record
	return nil
}

func (m *memoryStore) Delete(keys []string) error {
	maps.DeleteFunc(m.records, func(key string, _ []byte) bool { return m.failure == nil && slices.Contains(keys, key) })
	return m.failure
}

type fixture struct {
	*Registry
	t      *testing.T
	store  memoryStore
	policy *policy.Policy
	now    time.Time
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, store: memoryStore{records: map[string][]byte{}}, now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
	d := policy.Default().Edit()
	for _, name := range []string{"acme", "globex"} {
		_, err := d.PutCustomer(policy.Customer{Name: name})
		f.check(err)
	}
	f.policy, _ = d.Finish()
	f.restart()
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) restart() {
	var err error
	f.Registry, err = Load(Config{&f.store, func() *policy.Policy { return f.policy }, func() time.Time { return f.now }, "https://portal.example"})
	f.check(err)
}

func (f *fixture) create(customer string) Issued {
	issued, err := f.Create("ada", customer, "", nil)
	f.check(err)
	return issued
}

func (f *fixture) mail(key, eventID string) (secret string) {
	url, err := f.ForMail([]byte(key), "acme", eventID)
	f.check(err)
	return strings.TrimPrefix(url, "https://portal.example/#")
}

func (f *fixture) wantOpens(secret, want string) {
	f.t.Helper()
	if got, ok := f.Open(secret); got != want || ok != (want != "") {
		f.t.Errorf("the secret opens %q, %t; want %q", got, ok, want)
	}
}

func (f *fixture) wantStored(want int) {
	f.t.Helper()
	if f.check(f.Sweep(f.now)); len(f.store.records) != want || len(f.byDigest) != want {
		f.t.Errorf("%d links are stored and %d in memory, want %d", len(f.store.records), len(f.byDigest), want)
	}
}

func TestALinkWorksFor30DaysAndThenGoes(t *testing.T) {
	f := newFixture(t)
	issued, mailed := f.create("globex"), f.mail("key", "evt_1")
	for _, record := range f.store.records {
		if text := string(record); strings.Contains(text, issued.Secret) || strings.Contains(text, mailed) {
			t.Errorf("a secret is stored: %s", text)
		}
	}
	f.now = f.now.Add(30*24*time.Hour - time.Second)
	f.restart()
	f.wantStored(2)
	f.wantOpens(issued.Secret, "globex")
	f.wantOpens(mailed, "acme")

	f.now = f.now.Add(time.Second)
	f.wantOpens(issued.Secret, "")
	f.wantOpens(mailed, "")
	f.wantStored(0)
}

func TestAMailKeepsItsLinkAndDoesNotBringBackARevokedOne(t *testing.T) {
	f := newFixture(t)
	first := f.mail("key", "evt_1")
	f.restart()
	if again, other := f.mail("key", "evt_1"), f.mail("key", "evt_2"); again != first || other == first {
		t.Errorf("got %s, then %s, and %s for another event", first, again, other)
	}
	afterRestore := f.mail("another key", "evt_1")
	f.wantOpens(afterRestore, "acme")
	f.wantStored(2)

	links, err := f.List("acme")
	f.check(err)
	f.check(f.Revoke("ada", "acme", links[slices.IndexFunc(links, func(l Link) bool { return l.Event == "evt_1" })].ID))
	f.now = f.now.Add(event.Retention - time.Second)
	f.wantStored(1)
	f.restart()
	for _, key := range []string{"key", "another key"} {
		if secret := f.mail(key, "evt_1"); secret != "" {
			t.Errorf("the link came back as %s", secret)
		}
	}
	f.wantOpens(first, "")
	f.wantOpens(afterRestore, "")
	f.now = f.now.Add(time.Second)
	f.wantStored(0)
}

func TestADeletedCustomersLinksOpenNothing(t *testing.T) {
	f := newFixture(t)
	gone, kept := f.create("acme"), f.create("globex")
	d := f.policy.Edit()
	f.check(d.DeleteCustomer("acme"))
	f.policy, _ = d.Finish()
	f.wantOpens(gone.Secret, "")
	if secret := f.mail("key", "evt_1"); secret != "" {
		t.Errorf("its mail has the link %s", secret)
	}
	f.wantStored(1)
	f.wantOpens(kept.Secret, "globex")
}

func TestARevocationThatIsNotStoredIsNotReportedAsDone(t *testing.T) {
	f := newFixture(t)
	issued := f.create("acme")
	f.store.failure = errors.New("the disk is full")
	if err := f.Revoke("ada", "acme", issued.ID); !errors.Is(err, f.store.failure) {
		t.Errorf("got %v", err)
	}
	f.store.failure = nil
	f.check(f.Revoke("ada", "acme", issued.ID))
	f.wantOpens(issued.Secret, "")
	f.wantStored(0)
}

func TestACustomerHasOnlySoManyLinksButEveryMailHasOne(t *testing.T) {
	f := newFixture(t)
	f.mail("key", "evt_1")
	for range maxPerCustomer {
		f.create("acme")
	}
	if _, err := f.Create("ada", "acme", "", nil); !strings.Contains(fmt.Sprint(err), "1000 links already") {
		t.Errorf("got %v", err)
	}
	f.wantOpens(f.mail("key", "evt_2"), "acme")
}
