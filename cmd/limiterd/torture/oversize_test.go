package torture

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// A body that is past the limit is refused from its length alone, or as soon as its chunks add up to too much.
func TestOversizeRequestsAreRefusedUnread(t *testing.T) {
	t.Parallel()
	d := startProxy(t, rig.Config{})
	defer capMemory(t, d, 512*mib)()
	head := func(path, header string) string {
		return "POST " + path + " HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer " + rig.AdminToken + "\r\n" + header + "\r\n\r\n"
	}
	for _, c := range []struct {
		address, path string
		limit         int
	}{
		{d.Listen, "/v1/check", 64 << 10},
		{d.Listen, "/v1/check/batch", 4 * mib},
		{d.AdminListen, "/api/v1/session", 8 << 10},
		{d.AdminListen, "/api/v1/customers", mib},
		{d.AdminListen, "/api/v1/bindings/import", 64 * mib},
		{d.AdminListen, "/api/v1/settings/trusted_proxies/import", 64 * mib},
		{d.AdminListen, "/api/v1/usage/import", 64 * mib},
		{d.AdminListen, "/api/v1/policy/apply", 256 * mib},
	} {
		for _, length := range []int{c.limit + 1, 1 << 40} {
			if status := statusFrom(t, dial(t, c.address, head(c.path, fmt.Sprint("Content-Length: ", length)))); status != 413 {
				t.Errorf("%s with a length of %d: status %d", c.path, length, status)
			}
		}
		// As Python's clients do, this one reads only when it has sent all.
		if c.address == d.AdminListen && c.limit <= mib {
			if status := statusFrom(t, dial(t, c.address, head(c.path, fmt.Sprint("Content-Length: ", 8*mib))+strings.Repeat(" ", 8*mib))); status != 413 {
				t.Errorf("%s with a whole body: status %d", c.path, status)
			}
		}
		if c.limit > 4*mib && c.path != "/api/v1/usage/import" { // the files all come in by one way
			continue
		}
		conn := dial(t, c.address, head(c.path, "Transfer-Encoding: chunked"))
		go endless(conn, "8000\r\n"+strings.Repeat(" ", 0x8000)+"\r\n")
		if status := statusFrom(t, conn); status != 413 {
			t.Errorf("%s with chunks that never end: status %d", c.path, status)
		}
		conn.Close()
	}
	for name, want := range map[string]int{"check": 413, "admin": 431, "proxy": 431} {
		conn := dial(t, listeners(d)[name], "GET /healthz HTTP/1.1\r\n")
		go endless(conn, "X: "+strings.Repeat("x", 1000)+"\r\n")
		if status := statusFrom(t, conn); status != want {
			t.Errorf("the %s listener, with headers that never end: status %d, want %d", name, status, want)
		}
		conn.Close()
	}
	wantWorking(t, d)
}

// endless writes until the reader has had enough, or has had far more than any limit.
func endless(w io.Writer, piece string) {
	for range 256 * mib / len(piece) {
		if _, err := io.WriteString(w, piece); err != nil {
			return
		}
	}
}

// filled is a body of just under some size.
func filled(size int, start, piece, end string) func() string {
	return func() string { return start + strings.Repeat(piece, (size-len(start)-len(end)-1)/len(piece)) + end }
}

// Each of these is within the limit of size, and is made to cost as much as it can before it is refused.
func TestCostlyInputIsRefusedCheaply(t *testing.T) {
	t.Parallel()
	file, json, batch := sized(mib/4, 64*mib), sized(mib/8, mib), sized(mib/4, 4*mib)
	numbered := func(format string, width int) func() string {
		return func() string {
			return joined(file/width-1, "", func(i int) string { return fmt.Sprintf(format, i>>16, i&0xffff) }) + "?,?,?,?,?,?: {\n"
		}
	}
	slot := fmt.Sprint(time.Now().Add(-time.Hour).Truncate(5 * time.Minute).Unix())
	const bindings, history, policy = "/bindings/import?customer=acme", "/usage/import", "/policy/apply"
	for _, c := range []struct {
		name, path string
		body       func() string
	}{
		{"nested check", "/v1/check", filled(64<<10, `{"path":`, "[", "")},
		{"nested batch", "/v1/check/batch", filled(batch, `{"checks":[{"path":`, `{"a":`, "")},
		{"batch of empty checks", "/v1/check/batch", filled(batch, `{"checks":[`, "{},", "{}]}")},
		{"batch of unknown keys", "/v1/check/batch", filled(batch, `{`, `"\u0061":0,`, `"a":0}`)},
		{"nested sign-in", "/session", filled(json, `{"name":`, "[", "")},
		{"long password", "/session", filled(json, `{"name":"ann","password":"`, "x", `"}`)},
		{"long number", "/tiers", filled(json, `{"name":"t","rps":1`, "0", "}")},
		{"rate past the limit", "/tiers", filled(40, `{"name":"t","rps":1000001`, " ", "}")},
		{"burst past the limit", "/tiers", filled(50, `{"name":"t","rps":1,"burst":1000000001`, " ", "}")},
		{"window past the limit", "/rules", filled(60, `{"limit":{"count":1000000001,"seconds":1}`, " ", "}")},
		{"list of bad ranges", "/rules", filled(json, `{"cidrs":[`, `"x",`, `"x"]}`)},
		{"list of numbers", "/rules", filled(json, `{"methods":[`, `0,`, `0]}`)},
		{"long name", "/customers", filled(json, `{"name":"`, "é", `"}`)},
		{"one line of addresses", bindings, filled(file, "", "1.1.1.1,", "\n1.2.3.4/x")},
		{"empty lines", bindings, filled(file, "", "\n", "")},
		{"empty cells", bindings, filled(file, "", strings.Repeat(",", 1000)+"\n", "")},
		{"titles", bindings, filled(file, "", "x\n", "")},
		{"open quote", bindings, filled(file, `"`, "x\n", "")},
		{"repeated address", bindings, filled(file, "", "::1\n", "1.2.3.4/x")},
		{"wide ranges", bindings, filled(file, "", "2001:db8::1-2001:db8:ffff:ffff:ffff:ffff:ffff:fffe\n", "1.2.3.4/x")},
		{"nested JSON", bindings, filled(file, "", "[", "")},
		{"JSON of numbers", bindings, filled(file, `{"a":[`, "0,", "0]}")},
		{"JSON of words", bindings, filled(file, `{"a":[`, `"a.b",`, "0]}")},
		{"UTF-16 with no end", bindings, filled(file, "\xff\xfe", "\xff\x4e", "")},
		{"slot repeated", history, filled(file, "", "acme,"+slot+",1\n", "acme,"+slot+",2")},
		{"unknown customers", history, numbered("c%04x%04x,1772366400,1\n", 25)},
		{"long count", history, filled(min(file, mib), "acme,1772366400,1", "0", "")},
		{"nested YAML", policy, filled(file, "rules: ", "[", "")},
		{"nested YAML blocks", policy, filled(file, "", "- ", "")},
		{"YAML of bare keys", policy, filled(min(file, 3_900_000), "settings: {", "a,", "}")},
		{"YAML of keys", policy, numbered("k%04x%04x: 1234567890123456789012\n", 34)},
		{"YAML of empty items", policy, filled(min(file, 3_900_000), "tiers: [", "{} ,", "]")},
		{"YAML of documents", policy, filled(file, "", "---\n", "x")},
		{"YAML aliases", policy, func() string {
			return "rules: [&r {cidrs: [" + strings.Repeat("1.1.1.1,", 5000) + "]}, " + strings.Repeat("*r,", 50_000) + "]"
		}},
		{"YAML merges", policy, func() string {
			return "tiers: [&t0 {rps: 1}, " + joined(15, ",", func(i int) string {
				return fmt.Sprintf("&t%d {<<: [%s]}", i+1, strings.Repeat(fmt.Sprintf("*t%d,", i), 9))
			}) + "]"
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := rig.Start(t, rig.Config{})
			d.Admin("POST", "/customers", `{"name":"acme"}`).Want(201)
			most := 400 * mib
			if c.path == policy { // the YAML parser's tree of 2 million values and their keys takes 800 MiB by itself
				most = sized(most, 1280*mib)
			}
			defer capMemory(t, d, most)()
			url := d.AdminURL("/api/v1" + c.path)
			if strings.HasPrefix(c.path, "/v1/") {
				url = d.URL(c.path)
			}
			before := scrape(t, d)["process_cpu_seconds_total"]
			answer := rig.Call(t, "POST", url, c.body(), "Authorization", "Bearer "+rig.AdminToken)
			cpu := scrape(t, d)["process_cpu_seconds_total"] - before
			if answer.Status < 400 || answer.Status >= 500 || len(answer.Body) > 16<<10 || cpu > 15 {
				t.Errorf("status %d, with %d bytes, for %.1f s of CPU: %.300s", answer.Status, len(answer.Body), cpu, answer.Body)
			}
			if edits := d.Admin("GET", "/audit", nil).Items(); len(edits) > 1 {
				t.Errorf("it changed something: %.300v", edits[1])
			}
			t.Logf("%.2f s of CPU, peak RSS %.0f MiB: %.140s", cpu, memory(t, d.PID(), "VmHWM"), answer.Body)
		})
	}
}

func TestReplayPassesOverAnEndlessLineInLittleMemory(t *testing.T) {
	t.Parallel()
	member := func(text string) []byte {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := io.WriteString(w, text)
		must(t, err)
		must(t, w.Close())
		return packed.Bytes()
	}
	const line = `203.0.113.7 - - [20/Feb/2026:14:05:00 +0000] "GET / HTTP/1.1" 200 1` + "\n"
	bomb := append(bytes.Repeat(member(strings.Repeat("x", mib)), sized(8, 512)), member("\n"+`{"a":`+strings.Repeat("[", mib/2)+"\n"+line)...)
	path := filepath.Join(t.TempDir(), "access.log.gz")
	must(t, os.WriteFile(path, bomb, 0o600))

	command := exec.Command(rig.Binary(t), "replay", "--json", path)
	if !raceDetector() {
		command = exec.Command(rig.Need(t, "prlimit"), append([]string{fmt.Sprint("--data=", 128*mib+threadStacks())}, command.Args...)...)
	}
	replay := rig.SpawnCommand(t, command)
	code, report := replay.Wait(), strings.Join(strings.Fields(replay.Log()), "")
	if code != 0 || !strings.Contains(report, `"requests":1,`) {
		t.Errorf("exit code %d", code)
	}
	t.Logf("%v of CPU", command.ProcessState.UserTime().Round(time.Millisecond))
}
