// Package rig runs the built limiterd, and the programs that it works with, for tests.
package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait. It is long, since only a failing test uses it up. The long fault tests
// import millions of rows while they share the machine, and need more.
var patience = func() time.Duration {
	if os.Getenv("LIMITERD_TORTURE") == "long" {
		return 10 * time.Minute
	}
	return time.Minute
}()

var (
	buildFolder = sync.OnceValues(func() (string, error) { return os.MkdirTemp("", "limiterd-rig-") })
	binary      = sync.OnceValues(func() (string, error) { return build("") })
	probed      = sync.OnceValues(func() (string, error) { return build("bench") })
)

// Main is the TestMain of a package that uses the binary: it removes the build afterwards.
func Main(m *testing.M) {
	m.Run()
	if folder, err := buildFolder(); err == nil {
		os.RemoveAll(folder)
	}
}

// root is found before any test can change the working folder.
var root = func() string {
	folder, _ := os.Getwd()
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			break
		}
	}
	return folder
}()

// Root is the repository's top folder.
func Root() string { return root }

// Binary returns the path of limiterd, built once for each test process, with the race detector if the test has it.
func Binary(t testing.TB) string {
	t.Helper()
	return built(t, binary)
}

// ProbedBinary is Binary with the bench tag: see Config.Probed.
func ProbedBinary(t testing.TB) string {
	t.Helper()
	return built(t, probed)
}

func built(t testing.TB, build func() (string, error)) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func build(tag string) (string, error) {
	folder, err := buildFolder()
	if err != nil {
		return "", err
	}
	// go test reuses a result until something that the test opened changes, so open the folders of the source.
	err = filepath.WalkDir(Root(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == ".git" || entry.Name() == "node_modules") && entry.IsDir() {
			return filepath.SkipDir
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	path := filepath.Join(folder, tag, "limiterd")
	command := exec.Command("go", "build", fmt.Sprint("-race=", race), "-tags="+tag, "-buildvcs=false", "-pgo=off", "-ldflags=-w", "-o", path, "./cmd/limiterd")
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build limiterd: %w\n%s", err, output)
	}
	return path, nil
}

// Eventually polls until done reports true, and fails the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// environment is the test's own with extra added, and without the developer's LIMITERD_* settings.
func environment(extra []string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "LIMITERD_") })
	return slices.Concat(inherited, []string{"GORACE=halt_on_error=1 atexit_sleep_ms=0"}, extra)
}
