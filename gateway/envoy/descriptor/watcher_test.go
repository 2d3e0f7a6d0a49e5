package descriptor

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

func TestAWrongFolderIsNamed(t *testing.T) {
	var log strings.Builder
	folder := t.TempDir()
	if _, err := NewWatcher(folder, zerolog.New(&log), func(error) {}); err != nil || !strings.Contains(log.String(), "no config file") {
		t.Errorf("an empty folder gave %v, and the log %s", err, &log)
	}
	file := filepath.Join(folder, "shop.yaml")
	if err := os.WriteFile(file, []byte("domain: shop"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, wrong := range []string{file, filepath.Join(folder, "missing")} {
		if _, err := ReadFolder(wrong); err == nil || !strings.Contains(err.Error(), wrong) {
			t.Errorf("%s gave %v", wrong, err)
		}
	}
}

func TestAConfigMapIsFollowed(t *testing.T) {
	folder := t.TempDir()
	// Kubernetes writes each version to a hidden folder, and swaps the link ..data.
	publish := func(version, content string) {
		in := func(name string) string { return filepath.Join(folder, name) }
		err := errors.Join(os.MkdirAll(in(version+"/team"), 0o700), os.WriteFile(in(version+"/team/limits"), []byte(content), 0o600),
			os.Symlink(version, in("..new")), os.Rename(in("..new"), in("..data")))
		if err != nil {
			t.Fatal(err)
		}
	}
	publish("..1", "domain: first")
	err := errors.Join(os.Symlink("..data/team", filepath.Join(folder, "team")), os.WriteFile(filepath.Join(folder, "README"), []byte("Our limits."), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	var outcomes []error
	w, err := NewWatcher(folder, zerolog.New(&log), func(err error) { outcomes = append(outcomes, err) })
	if err != nil {
		t.Fatal(err)
	}
	expect := func(polls int, domain string, loads int) {
		t.Helper()
		for range polls {
			w.poll()
		}
		if w.Config().Domain(domain) == nil || w.Config().Domains() != 1 || len(outcomes) != loads {
			t.Fatalf("want the domain %s alone after %d loads, and got %v after %v", domain, loads, w.Config().domains, outcomes)
		}
	}
	expect(3, "first", 1)
	publish("..2", "domain: second")
	expect(1, "first", 1) // it may still be being written
	expect(1, "second", 2)
	publish("..3", "domain: third\nburst: 5")
	expect(5, "second", 3)
	if outcomes[2] == nil || strings.Count(log.String(), "limits: line 2") != 1 {
		t.Errorf("the bad edit gave %v, and the log %s", outcomes[2], &log)
	}
	publish("..4", "")
	expect(5, "second", 4)
}
