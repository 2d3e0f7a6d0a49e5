package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// recipe is a daemon with the policy of one section of docs/recipes.md.
type recipe struct {
	*rig.Daemon
	t        *testing.T
	commands string
}

func startRecipe(t *testing.T, title string, args ...string) recipe {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "recipes.md"))
	_, section, found := strings.Cut(string(page), "\n## "+title)
	if !found {
		t.Fatalf("there is no recipe %q: %v", title, err)
	}
	section, _, _ = strings.Cut(section, "\n## ")
	blocks := map[string]string{}
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks[block[1]] += block[2]
	}
	file := filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(file, []byte(blocks["yaml"]), 0o600); err != nil {
		t.Fatal(err)
	}
	d := rig.Start(t, rig.Config{Args: args})
	d.CLI("policy", "apply", file).Want(0)
	return recipe{Daemon: d, t: t, commands: blocks["sh"]}
}

// runCommands runs the section's commands as they are printed, against this daemon.
func (r recipe) runCommands(wanted ...string) {
	r.t.Run("its commands", func(t *testing.T) {
		rig.Need(t, "curl")
		rig.Need(t, "sed")
		shell := exec.CommandContext(t.Context(), rig.Need(t, "sh"), "-ec", strings.ReplaceAll(r.commands, "127.0.0.1:8470", r.Listen))
		shell.Env = slices.Concat(r.Command().Env, []string{"PATH=" + filepath.Dir(rig.Binary(t)) + ":" + os.Getenv("PATH")})
		output, err := shell.CombinedOutput()
		for _, phrase := range wanted {
			if err != nil || !strings.Contains(strings.Join(strings.Fields(string(output)), " "), phrase) {
				t.Errorf("they did not say %q: %v\n%s", phrase, err, output)
			}
		}
	})
}

// decide sends n checks in one batch, so at one instant, and wants so many allowed.
func (r recipe) decide(allowed, n int, check func(i int) string) (results []map[string]any) {
	r.t.Helper()
	checks := make([]string, n)
	for i := range checks {
		checks[i] = check(i)
	}
	var answer struct{ Results []map[string]any }
	response := rig.Call(r.t, "POST", r.URL("/v1/check/batch"), `{"checks": [`+strings.Join(checks, ",")+`]}`).Want(200)
	if response.Decode(&answer); strings.Count(response.Body, `"allowed":true`) != allowed {
		r.t.Fatalf("want %d of %d allowed: %s", allowed, n, response.Body)
	}
	return answer.Results
}

func each(check string) func(int) string { return func(int) string { return check } }

func (r recipe) settle(result map[string]any, cost int) (settled bool) {
	r.t.Helper()
	return rig.Call(r.t, "POST", r.URL("/v1/settle"), map[string]any{"ticket": result["ticket"], "cost": cost}).Want(200).Object()["settled"] == true
}

func (r recipe) used(query string) float64 {
	r.t.Helper()
	return r.Admin("GET", "/counters?"+query, nil).Want(200).Items()[0]["used"].(float64)
}

func TestRecipePlans(t *testing.T) {
	r := startRecipe(t, "Free and Pro plans")
	const free, pro = `{"publisher": "u", "tier": "free", "settle": true}`, `{"publisher": "u", "tier": "pro"}`
	r.decide(10, 11, each(`{"publisher": "hasty", "tier": "free"}`))
	r.settle(r.decide(1, 1, each(free))[0], 1000)
	r.CLI("counters", "reset", "publisher:u", "--limit-name", "tier").Want(0)
	r.Restart()
	if denied := r.decide(0, 1, each(free))[0]; denied["limit_name"] != "tier:monthly" {
		t.Errorf("with the quota used up: %v", denied)
	}
	r.decide(20, 20, each(pro))
	if page := r.Admin("GET", "/counters?identity=publisher:u&limit_name=tier:monthly", nil).Want(200); page.Object()["tier"] != "pro" || page.Items()[0]["used"] != 1020.0 {
		t.Errorf("after the upgrade: %s", page.Body)
	}
	r.runCommands(`"allowed":true`, "tier:monthly 1000 999")
}

func TestRecipeLLM(t *testing.T) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Trailer", "X-Limiterd-Cost")
		_, _ = io.WriteString(w, "data: hello\n\n") // the client's read shows a failure
		w.Header().Set("X-Limiterd-Cost", "777")
	}))
	t.Cleanup(app.Close)
	r := startRecipe(t, "An LLM API", "--upstream", app.URL, "--proxy-listen", "127.0.0.1:0")

	const check = `{"publisher": "u", "tier": "llm", "cost": 500, "settle": true}`
	results := r.decide(2, 3, each(check))
	if results[2]["limit_name"] != "tier:streams" || results[2]["retry_after"] != 1.0 {
		t.Errorf("a third stream: %v", results[2])
	}
	r.Restart()
	r.decide(0, 1, each(check))
	if !r.settle(results[0], 25_000) || r.settle(results[0], 0) || r.used("identity=publisher:u&limit_name=tier:monthly") != 25_500 {
		t.Error("a ticket did not count exactly once after a restart")
	}
	if denied := r.decide(0, 1, each(check))[0]; denied["limit_name"] != "tier:per-minute" {
		t.Errorf("in debt: %v", denied)
	}

	token := r.Admin("POST", "/tokens", `{"publisher": "proxied", "tier": "llm"}`).Want(201).Object()["token"].(string)
	rig.Call(t, "GET", "http://"+r.ProxyListen+"/", nil, "Authorization", "Bearer "+token).Want(200)
	rig.Eventually(t, "the proxy to settle", func() bool { return r.used("identity=publisher:proxied&limit_name=tier:monthly") == 777 })
	r.runCommands(`"settled":true`)
}

func TestRecipeLogins(t *testing.T) {
	r := startRecipe(t, "Five failed logins")
	attempt := func(i int) string {
		return fmt.Sprintf(`{"ip": "192.0.2.%d", "method": "POST", "path": "/login", "keys": {"account": "bob@example.com"}, "settle": true}`, i)
	}
	for range 8 {
		r.settle(r.decide(1, 1, attempt)[0], 0)
	}
	r.decide(5, 9, attempt)
	r.CLI("counters", "--rule", "logins", "--value", "bob@example.com").Want(0, "rule:logins 5 0")
	r.CLI("counters", "reset", "--rule", "logins", "--value", "bob@example.com").Want(0)
	r.decide(5, 9, attempt)
	r.runCommands(`"settled":true`)

	r.Stop()
	if file, err := os.ReadFile(filepath.Join(r.Data, "limiterd.db")); err != nil || strings.Contains(string(file)+r.Log(), "bob@") {
		t.Errorf("the database or the log has an account's name, or cannot be read: %v", err)
	}
}

func TestRecipeWholeRoute(t *testing.T) {
	r := startRecipe(t, "One limit for a whole route")
	r.decide(10, 30, each(`{"ip": "198.51.100.1", "path": "/export"}`))
	r.decide(90, 120, func(i int) string { return fmt.Sprintf(`{"ip": "192.0.2.%d", "path": "/export/%d"}`, i, i) })
	r.decide(1, 1, each(`{"ip": "192.0.2.1", "path": "/other"}`))
	r.runCommands(`"limit_name":"rule:export-all"`, "rule:export-all 100 0")
}

func TestRecipeAnonymousBurst(t *testing.T) {
	r := startRecipe(t, "A burst limit")
	r.decide(20, 30, each(`{"ip": "192.0.2.1"}`))
	r.decide(30, 30, each(`{"ip": "192.0.2.1", "publisher": "p"}`))
	r.runCommands("would be allowed", "rule:anonymous-burst bucket 20 20")
}
