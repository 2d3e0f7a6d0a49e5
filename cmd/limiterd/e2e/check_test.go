package e2e

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
	"github.com/limiterd/limiterd/storage"
)

func TestConcurrentChecksAdmitExactlyTheLimit(t *testing.T) {
	t.Parallel()
	d := rig.Start(t, rig.Config{})
	d.Admin("PATCH", "/settings", `{"anonymous_hourly":25}`).Want(200)
	var allowed atomic.Int64
	var all sync.WaitGroup
	for range 200 {
		all.Go(func() {
			if d.Check(`{"ip":"203.0.113.7"}`).Status == http.StatusOK {
				allowed.Add(1)
			}
		})
	}
	if all.Wait(); allowed.Load() != 25 {
		t.Errorf("%d were allowed", allowed.Load())
	}
}

func TestARestartRefillsNobodyAndKeepsAReset(t *testing.T) {
	t.Parallel()
	d := rig.Start(t, rig.Config{})
	d.Admin("PATCH", "/settings", `{"anonymous_hourly":1,"publisher_rps":0.001,"publisher_burst":1,"safety_valve_rps":0.001}`).Want(200)
	d.Admin("POST", "/customers", `{"name":"Acme"}`).Want(201)
	d.Admin("POST", "/bindings", `{"cidr":"192.0.2.0/24","customer":"acme"}`).Want(201)
	callers := []string{`{"ip":"203.0.113.7"}`, `{"ip":"2001:db8::1"}`, `{"ip":"203.0.113.7","session":"c"}`, `{"publisher":"p"}`, `{"ip":"192.0.2.1"}`}
	for _, caller := range callers {
		d.Check(caller).Want(200)
	}
	if line := d.AwaitLog("a safety valve tripped"); line["identity"] != "customer:acme" {
		t.Errorf("got %v", line)
	}
	d.Restart()
	if d.Admin("GET", "/customers/acme", nil).Object()["valve_tripped"] != true {
		t.Error("the restart closed the valve")
	}
	for _, caller := range callers {
		d.Check(caller).Want(429)
	}

	d.Admin("DELETE", "/counters?identity=ip:203.0.113.7", nil).Want(204)
	d.Kill()
	d.Restart()
	d.Check(callers[0]).Want(200)
	d.Check(callers[1]).Want(429)
}

func TestADamagedSnapshotIsDroppedWithAWarning(t *testing.T) {
	t.Parallel()
	d := rig.Start(t, rig.Config{})
	d.Admin("PATCH", "/settings", `{"anonymous_hourly":1}`).Want(200)
	d.Check(`{"ip":"203.0.113.7"}`).Want(200)
	d.Stop()
	path := filepath.Join(d.Data, storage.FileName)
	file, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, bytes.ReplaceAll(file, []byte(`"seed":[`), []byte(`"seed":{`)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	d.Restart()
	d.AwaitLog("dropped a damaged snapshot of limit state: the callers in it start afresh")
	d.Check(`{"ip":"203.0.113.7"}`).Want(200)
	if d.Restart(); strings.Contains(d.Log(), "damaged") {
		t.Error("the damage outlived the warning")
	}
	d.Check(`{"ip":"203.0.113.7"}`).Want(429)
}

func TestServeRefusesWhatWouldBeUnsafeOrWrong(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for names, args := range map[string][]string{
		"LIMITERD_CHECK_TOKEN": {"--listen", ":0"},
		"already in use":       {"--listen", taken.Addr().String()},
		"--max-identities":     {"--max-identities", "0"},
		"--denied-template":    {"--denied-template", "missing.html"},
	} {
		result := rig.Run(t, append([]string{"serve", "--data", t.TempDir(), "--admin-listen", "127.0.0.1:0"}, args...)...)
		if result.Code == 0 || !strings.Contains(result.Stderr, names) {
			t.Errorf("%q: code %d, %s", args, result.Code, result.Stderr)
		}
	}
}

func TestTheUnixSocketComesBackAfterAKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	socket, tokenFile := filepath.Join(dir, "s"), filepath.Join(dir, "token")
	if err := os.WriteFile(tokenFile, []byte("from-a-file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	d := rig.Start(t, rig.Config{Env: []string{"LIMITERD_LISTEN=unix:" + socket, "LIMITERD_CHECK_TOKEN_FILE=" + tokenFile}})
	d.Kill()
	d.Restart()
	for token, want := range map[string]string{"from-a-file": "HTTP/1.1 200", "other": "HTTP/1.1 401"} {
		c, err := net.Dial("unix", socket)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(c, "GET /v1/auth HTTP/1.1\r\nHost: x\r\nX-Limiterd-Token: %s\r\n\r\n", token)
		got := make([]byte, len(want))
		if _, err := c.Read(got); err != nil || string(got) != want {
			t.Errorf("with %q: %q, %v", token, got, err)
		}
		c.Close()
	}
}
