package accesslog

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	nginxLine = `{"time_iso8601":"2026-02-20T15:05:07+01:00","remote_addr":"127.0.0.1","remote_user":"","host":"api.example.com",` +
		`"request":"GET /a?b HTTP/1.1","uri":"/index.php","status":200,"http_user_agent":"curl/8.5.0","http_x_forwarded_for":"203.0.113.7"}`
	caddyLine = `{"level":"info","ts":1771596307.25,"logger":"http.log.access","msg":"handled request","request":{"remote_ip":"127.0.0.1",` +
		`"remote_port":"41342","client_ip":"198.51.100.1","proto":"HTTP/2.0","method":"GET","host":"api.example.com","uri":"/a?b",` +
		`"headers":{"User-Agent":["curl/8.5.0"],"Accept":["*/*"],"X-Forwarded-For":["203.0.113.7"]}},"bytes_read":0,"user_id":"",` +
		`"duration":0.000929675,"size":10900,"status":200,"resp_headers":{"Server":["Caddy"],"X-Forwarded-For":["192.0.2.9"]}}`
)

// describe renders each entry as time|peer|forwarded|user|method|host|path, and any other line as the cause of skipping it.
func describe(t *testing.T, options Options, log string) string {
	t.Helper()
	return render(t, options, log, func(e *Entry) string {
		return fmt.Sprintf("%s|%s|%s|%s|%s|%s|%s", e.Time.Format("15:04:05.999"), e.Peer, e.ForwardedFor, e.User, e.Method, e.Host, e.Path)
	})
}

func render(t *testing.T, options Options, log string, show func(*Entry) string) string {
	t.Helper()
	options.ForwardedHeader = cmp.Or(options.ForwardedHeader, "X-Forwarded-For")
	r, err := NewReader(strings.NewReader(log), options)
	if err != nil {
		return err.Error()
	}
	var lines []string
	for line := r.Next(); line != nil; line = r.Next() {
		if line.Err == nil {
			lines = append(lines, show(&line.Entry))
		} else if !errors.Is(line.Err, ErrNoEntry) {
			lines = append(lines, line.Skipped("log").Cause)
		}
	}
	if err := r.Err(); err != nil {
		return err.Error()
	}
	return strings.Join(lines, "\n")
}

func TestWebServers(t *testing.T) {
	const at = `[20/Feb/2026:09:05:07 -0500]`
	for line, want := range map[string]string{
		`192.0.2.1 - - ` + at + ` "GET /a?b HTTP/1.0" 200 5`:                        "14:05:07|192.0.2.1|||GET||/a?b",
		`192.0.2.1 - - ` + at + ` "GET /" 200 5 "-" "cut off`:                       "14:05:07|192.0.2.1|||GET||/",
		`::1 - al [x] ` + at + ` "PUT /\xC3\xA9 HTTP/2.0" 200 5 "-" "-" "-"`:        "14:05:07|::1||al [x]|PUT||/é",
		`unix: - - ` + at + ` "GET /\" H" 200 5 "a\\" "b\" \"::2" "::3, ::4" 0.1`:   `14:05:07|127.0.0.1|::3, ::4||GET||/"`,
		`::1 - - ` + at + ` "GET / H" 200 5 "-" "-" ua="127.0.0.1:80"`:              "14:05:07|::1|||GET||/",
		`example.com:443 192.0.2.1 - "" ` + at + ` "GET / H" 200 5`:                 "14:05:07|192.0.2.1|||GET|example.com:443|/",
		`192.0.2.1, 192.0.2.2, 10.0.0.1 - - [2026-02-20T14:05:07Z] "GET / H" 200 5`: "14:05:07|10.0.0.1|192.0.2.1, 192.0.2.2, ||GET||/",
		nginxLine: "14:05:07|127.0.0.1|203.0.113.7||GET|api.example.com|/a?b",
		caddyLine: "14:05:07.25|127.0.0.1|203.0.113.7||GET|api.example.com|/a?b",
		`{"uri":"/x","request_uri":"\/y","msec":"1771596307.5","remote_addr":"::1"}`:                    "14:05:07.5|::1|||||/y",
		`{"ts":1771596307,"request":{"remote_addr":"[::1]:5","headers":{"x-forwarded-for":["a","b"]}}}`: "14:05:07|::1|a,b||||",

		`192.0.2.1 - - ` + at + ` "-" 408 0`:                          ErrNoRequest.Error(),
		`192.0.2.1 - - ` + at + ` "\x16\x03 \x01" 400 0`:              ErrNoRequest.Error(),
		`192.0.2.1 - - ` + at + ` "GET /cut`:                          errCutOff.Error(),
		`host.example - - ` + at + ` "GET / H" 200 5`:                 errHostName.Error(),
		`::1 - - [30/Feb/2026:09:05:07 -0500] "GET / H" 200 5`:        errTime.Error(),
		`{"remote_addr":"::1","time":0.25}`:                           errTime.Error(),
		"[" + nginxLine + "]":                                         errArray.Error(),
		nginxLine + nginxLine:                                         errJSON.Error(),
		nginxLine[:100]:                                               errJSON.Error(),
		strings.Replace(caddyLine, "log.access", "log.error.log0", 1): errErrorLog.Error(),
	} {
		if got := describe(t, Options{}, line); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestOnlyTheNamedHeaderIsFollowed(t *testing.T) {
	options := Options{ForwardedHeader: "CF-Connecting-IP"}
	for line, want := range map[string]string{
		nginxLine: "|127.0.0.1||",
		caddyLine: "|127.0.0.1||",
		strings.Replace(nginxLine, "x_forwarded_for", "cf_connecting_ip", 1): "|127.0.0.1|203.0.113.7|",
		strings.Replace(caddyLine, "X-Forwarded-For", "Cf-Connecting-Ip", 1): "|127.0.0.1|203.0.113.7|",
	} {
		if got := describe(t, options, line); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestTimes(t *testing.T) {
	var cache timeCache
	for _, text := range []string{
		"20/Feb/2026:14:05:07 +0000", "20/Feb/2026:15:05:07 +0100", "2026-02-20T14:05:07.000Z", "2026-02-20T19:35:07+05:30", "2026-02-20 14:05:07Z",
		"2026-02-20T15:05:07+0100", "2026/02/20 14:05:07", "1771596307", "1771596307000", "1771596307000.0", "1771596307000000000", "1.771596307e+09",
	} {
		if got, _, err := cache.parse("", text); err != nil || !got.Equal(time.Unix(1771596307, 0)) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}
