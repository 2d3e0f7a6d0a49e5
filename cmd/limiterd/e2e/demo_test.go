package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

func TestDemoSignsInHasHistoryAndLeavesNothing(t *testing.T) {
	temporary := t.TempDir()
	command := exec.Command(rig.Binary(t), "demo")
	command.Env = []string{"TMPDIR=" + temporary}
	demo := rig.SpawnCommand(t, command)
	var link []string
	rig.Eventually(t, "the link", func() bool {
		link = regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/sign-in#(\S+)\n`).FindStringSubmatch(demo.Log())
		return link != nil
	})
	api, secret := link[1]+"/api/v1", map[string]string{"token": link[2]}
	cookie, _, _ := strings.Cut(rig.Call(t, http.MethodPost, api+"/session", secret).Want(200).Header.Get("Set-Cookie"), ";")
	rig.Call(t, http.MethodPost, api+"/session", secret).Want(401)
	get := func(path string) rig.Response {
		return rig.Call(t, http.MethodGet, api+path, nil, "Cookie", cookie).Want(200)
	}

	if status := get("/status").Object(); status["demo"] != true {
		t.Errorf("it is not marked as a demo: %v", status)
	}
	if days := get("/customers/tidewater-ci/p95/daily").Items(); len(days) <= 90 || days[0]["p95_rps"] == 0.0 {
		t.Errorf("its history is %v", days)
	}
	wantInBody(t, get("/customers/tidewater-ci/p95/revisions"), "half of that day is not billed", `"price":"790.00"`)
	wantInBody(t, get("/customers/tidewater-ci/breakdown?to="+time.Now().UTC().Format(time.DateOnly)), `"kind":"binding"`, `"kind":"token"`)
	wantInBody(t, get("/events?customer=fennel-health"), "customer.enforcement_scheduled", "month.closed", "customer.above_tier")
	wantNotInBody(t, get("/events?customer=fennel-health"), "p95.revised")
	wantInBody(t, get("/rules"), "param:name")
	wantInBody(t, get("/mail"), `"configured":false`)
	wantInBody(t, get("/webhooks"), `"total":0`)
	portal := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/#(\S+)\n`).FindStringSubmatch(demo.Log())
	if portal == nil {
		t.Fatalf("there is no link to the portal in %s", demo.Log())
	}
	wantInBody(t, rig.Call(t, http.MethodGet, portal[1]+"/api/v1/me", nil, "Authorization", "Bearer "+portal[2]), "Fennel Health", "tier:daily")
	before := get("/overview/traffic").Object()["decisions"]
	rig.Eventually(t, "live traffic", func() bool { return get("/overview/traffic").Object()["decisions"] != before })

	if code := demo.Stop(); code != 0 {
		t.Errorf("it ended with code %d", code)
	}
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("it left %v behind: %v", left, err)
	}
}

func TestDemoStaysOnLoopback(t *testing.T) {
	for _, flag := range []string{"--listen", "--admin-listen", "--portal-listen"} {
		if result := rig.Run(t, "demo", flag, ":0"); result.Code == 0 || !strings.Contains(result.Stderr, flag+" :0: the demo runs on loopback only") {
			t.Errorf("%s: got %+v", flag, result)
		}
	}
}
