package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

func TestBreachLogLosesNoCountAtAStop(t *testing.T) {
	t.Parallel()
	d := rig.Start(t, rig.Config{})
	d.Admin("PATCH", "/settings", `{"anonymous_hourly": 1}`).Want(200)
	for range 6 {
		d.Check(`{"ip": "203.0.113.7"}`)
	}
	d.Stop()

	lines := d.LogLines("event", "limit_breach")
	if len(lines) != 2 || lines[0]["count"] != 1.0 || lines[1]["count"] != 4.0 {
		t.Fatalf("want a line for the first denial and one for the other four, got %v", lines)
	}
	first := lines[0]
	if first["identity"] != "ip:203.0.113.7" || first["source"] != "IP" || first["limit_name"] != "anonymous_hourly" {
		t.Errorf("got %v", first)
	}
	if _, err := time.Parse("2006-01-02T15:04:05Z", first["timestamp"].(string)); err != nil {
		t.Error(err)
	}
	d.Restart()
	if stored := d.Admin("GET", "/breaches", nil).Want(200).Items(); len(stored) != 2 {
		t.Errorf("want both lines stored, got %v", stored)
	}
}

func TestChecksGoOnWhenNobodyReadsTheLog(t *testing.T) {
	t.Parallel()
	for _, reader := range []string{"stalled", "closed"} {
		t.Run(reader, func(t *testing.T) {
			t.Parallel()
			unread, stderr, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer unread.Close()
			defer stderr.Close()
			listen, adminListen := rig.FreeAddress(t), rig.FreeAddress(t)
			command := exec.Command(rig.Binary(t), "serve", "--data", filepath.Join(t.TempDir(), "data"),
				"--listen", listen, "--admin-listen", adminListen)
			command.Stderr, command.Env = stderr, []string{"LIMITERD_ADMIN_TOKEN=" + rig.AdminToken}
			daemon := rig.SpawnCommand(t, command)
			daemon.AwaitPort(listen)
			if reader == "closed" {
				unread.Close()
			}

			// Customers' lines have no budget. Each gets one for each rule, and together they overfill the pipe and the queue.
			const customers, rules = 1000, 40
			policy := "rules:\n"
			for i := range rules {
				policy += fmt.Sprintf("  - {path: /%d, limit: {count: 0}}\n", i)
			}
			policy += "customers:\n"
			for i := range customers {
				policy += fmt.Sprintf("  - {id: c%040d, name: c%[1]d}\n", i)
			}
			rig.Call(t, http.MethodPost, "http://"+adminListen+"/api/v1/policy/apply", policy, "Authorization", "Bearer "+rig.AdminToken).Want(200)
			batch := 0
			rig.Eventually(t, "dropped lines to be counted", func() bool {
				checks := make([]map[string]any, customers)
				for i := range checks {
					checks[i] = map[string]any{"customer": fmt.Sprintf("c%040d", i), "path": fmt.Sprint("/", batch%rules)}
				}
				batch++
				rig.Call(t, http.MethodPost, "http://"+listen+"/v1/check/batch", map[string]any{"checks": checks}).Want(200)
				page := rig.Call(t, http.MethodGet, "http://"+listen+"/metrics", nil).Want(200).Body
				return !strings.Contains(page, "\nlimiterd_log_lines_dropped_total 0\n")
			})
			if code := daemon.Stop(); code != 0 {
				t.Errorf("the daemon ended with code %d", code)
			}
		})
	}
}
