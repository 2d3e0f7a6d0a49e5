package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// TestAdminApp runs the browser tests of web/tests.
func TestAdminApp(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(rig.Root(), "web", "tests", "*.test.ts"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no browser tests: %v", err)
	}
	for _, path := range paths {
		switch file := strings.TrimSuffix(filepath.Base(path), ".test.ts"); file {
		case "speed", "sso": // make bench runs the one, and TestSingleSignOnInABrowser the other
		case "nodes":
			t.Run(file, func(t *testing.T) { inBrowser(t, file, "REDIS_SERVER="+rig.Need(t, "redis-server")) })
		case "tls":
			t.Run(file, func(t *testing.T) { inBrowser(t, file, "NGINX="+rig.Need(t, "nginx"), "TLS_PAIR="+selfSignedPair(t)) })
		default:
			t.Run(file, func(t *testing.T) { inBrowser(t, file) })
		}
	}
}

func inBrowser(t *testing.T, file string, env ...string) {
	t.Helper()
	web := filepath.Join(rig.Root(), "web")
	chromium, node := rig.Need(t, "chromium"), rig.NeedVersion(t, "node", "20", "--version")
	runner := filepath.Join(web, "node_modules", "@playwright", "test", "cli.js")
	if _, err := os.Stat(runner); err != nil {
		t.Skip("needs the browser tests' packages: run npm ci in web/")
	}
	command := exec.CommandContext(t.Context(), node, runner, "test", "tests/"+file+".test.ts", "--output", "test-results/"+file)
	command.Dir = web
	command.Env = append(append(os.Environ(), "LIMITERD_BINARY="+rig.Binary(t), "CHROMIUM="+chromium), env...)
	output, err := command.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
}
