package policyfile_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/admin/imports/policyfile"
	"github.com/limiterd/limiterd/engine/policy"
)

func manage(t *testing.T, store *policy.Store, text string) *policy.Policy {
	t.Helper()
	file, err := policyfile.Read([]byte(text))
	if err == nil {
		_, err = store.Update("test", file.Manage)
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return store.Current()
}

// edit applies a file as an admin would.
func edit(store *policy.Store, text string, prune bool) error {
	file, err := policyfile.Read([]byte(text))
	if err == nil {
		_, err = store.Update("admin", func(d *policy.Draft) error { return file.Apply(d, prune) })
	}
	return err
}

func TestWhatAFileManagesIsReadOnlyUntilItIsReleased(t *testing.T) {
	for text, wantRefused := range map[string]bool{
		"settings: {anonymous_hourly: 5}": true, "tiers: [{id: gold, rps: 9}, {id: '2024'}]": true, "tiers: [{id: gold}]": true,
		"customers: [{id: acme, state: EVALUATION}, {id: globex}]": true, "customers: [{id: acme}]": true, "bindings: []": true, "rules: []": true,
		"settings: {ipv6_prefix: 56}": false, "customers: [{id: acme, notes: called}, {id: globex, state: ENFORCEMENT}]": false, sample: false,
	} {
		store := policy.NewStore(policy.Default(), nil, time.Now)
		manage(t, store, sample)
		if err := edit(store, text, true); (err != nil) != wantRefused || err != nil && !strings.Contains(err.Error(), "read-only") {
			t.Errorf("%s: %v", text, err)
		}
		if before := store.Current(); manage(t, store, sample) != before {
			t.Errorf("after %s, the same file changed the policy", text)
		}
		if _, err := store.Update("test", policyfile.Release); err != nil || edit(store, text, true) != nil {
			t.Errorf("%s is refused after a release: %v", text, err)
		}
	}
}

func TestWhatLeavesAManagingFileGoes(t *testing.T) {
	store := policy.NewStore(policy.Default(), nil, time.Now)
	manage(t, store, sample)
	if err := edit(store, "{settings: {ipv6_prefix: 56}, rules: [{id: block, position: 1, limit: {count: 0}}]}", false); err != nil {
		t.Fatal(err)
	}
	p := manage(t, store, "{tiers: [{id: gold, rps: 2}], customers: [{id: globex, state: EVALUATION}]}")
	gold, _ := p.Tier("gold")
	acme, _ := p.Customer("acme")
	globex, _ := p.Customer("globex")
	if s := p.Settings(); *s.AnonymousHourly != 3600 || s.AutoEnforce != nil || s.IPv6Prefix != 56 || gold.Burst != nil || len(gold.Limits) != 0 ||
		acme.Managed || acme.State != policy.Enforcement || globex.Tier != "" || globex.EnforceAt != nil ||
		p.Counts() != (policy.Counts{Tiers: 1, Customers: 2, Rules: 1}) {
		t.Errorf("got\n%s", export(t, p))
	}
	if err := edit(store, "customers: [{id: globex, tier: gold, enforce_at: 2040-01-01}]", false); err == nil || !strings.Contains(err.Error(), "enforce_at") {
		t.Errorf("scheduling a customer whose state the file sets: %v", err)
	}
}

func TestAWatcherFollowsASwappedLinkAndOutlastsBadEdits(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "policy.yaml")
	swap := func(text string) { // as the kubelet updates a ConfigMap
		version := t.TempDir()
		if err := errors.Join(os.WriteFile(filepath.Join(version, "policy.yaml"), []byte(text), 0o600),
			os.Symlink(version, dir+"/next"), os.Rename(dir+"/next", dir+"/..data")); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("..data/policy.yaml", path); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		store := policy.NewStore(policy.Default(), nil, time.Now)
		swap("tiers:\n- id: a\n  rps: fast")
		if _, err := policyfile.NewWatcher(path, false, store, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), "line 3") {
			t.Fatalf("a start with a bad file: %v", err)
		}
		swap("tiers: [{id: a, rps: 1}]")
		w, err := policyfile.NewWatcher(path, false, store, zerolog.New(&log))
		if err != nil {
			t.Fatal(err)
		}
		go w.Run(t.Context())
		expect := func(tiers int, inForce bool, refusals uint64) {
			t.Helper()
			time.Sleep(2 * time.Minute)
			synctest.Wait()
			if got := store.Current().Counts().Tiers; got != tiers || w.InForce() != inForce || w.Refusals() != refusals ||
				strings.Count(log.String(), "policy_file_refused") != int(refusals) {
				t.Fatalf("%d tiers, in force %v, %d refusals; the log:\n%s", got, w.InForce(), w.Refusals(), &log)
			}
		}
		swap("tiers: [{id: a, rps: 1}, {id: b, rps: 1}]")
		expect(2, true, 0)
		swap("# nothing\n")
		expect(2, false, 1)
		if err := edit(store, "customers: [{id: c, tier: b}]", false); err != nil {
			t.Fatal(err)
		}
		swap("tiers: [{id: a, rps: 1}]")
		expect(2, false, 2)
		if err := edit(store, "customers: [{id: c, tier: a}]", false); err != nil {
			t.Fatal(err)
		}
		expect(1, true, 2)
	})
}
