package accesslog

import (
	"fmt"
	"strings"
	"testing"
)

const (
	commonLine  = `192.0.2.1 - - [20/Feb/2026:14:05:07 +0000] "GET /a HTTP/1.1" 200 5`
	haproxyLine = `2001:db8::7:51234 [20/Feb/2026:14:05:07.250] www~ pool/b2 1/0/0/3/4 429 88 - - ---- 2/2/0/0/0 0/0 {a b|c} "PUT https://h.example/a?b HTTP/2.0"`
	envoyLine   = `[2026-02-20T14:05:07.250Z] "PUT /a"b HTTP/2" 429 RL 0 9 1 - "192.0.2.1,10.0.0.2" "x" "y" "id" "h.example" "-"`
	istioLine   = `[2026-02-20T14:05:07.250Z] "PUT /a HTTP/1.1" 429 - via_upstream - "-" 0 9 1 1 "-" "ua" "id" "h.example" "10.1.0.4:80" inbound|80|| 127.0.0.6:4 10.1.0.4:80 192.0.2.1:5 - default`
	albLine     = `h2 2026-02-20T14:05:07.250000Z app/lb/9 2001:db8::7:5 - -1 -1 -1 429 - 34 366 "PUT https://h.example:443/a?b HTTP/2.0" "ua" - -`
	traefikLine = `{"ClientAddr":"10.0.0.2:5","ClientHost":"192.0.2.1","ClientUsername":"-","DownstreamStatus":429,"OriginStatus":0,"RequestHost":"h.example",` +
		`"RequestMethod":"PUT","RequestPath":"/a","StartUTC":"2026-02-20T14:05:07.25Z","time":"2026-02-20T14:05:59Z"}`
	cloudflareLine = `{"CacheCacheStatus":"hit","ClientIP":"192.0.2.1","ClientRequestHost":"h.example","ClientRequestMethod":"PUT","ClientRequestURI":"/a",` +
		`"EdgeResponseStatus":429,"EdgeStartTimestamp":1771596307250000000}`
	cloudFrontLog = "#Version: 1.0\n#Fields: date time x-edge-location c-ip cs-method cs(Host) cs-uri-stem sc-status x-edge-result-type x-host-header x-forwarded-for x-edge-response-result-type\n" +
		"2026-02-20\t14:05:07\tFRA2\t192.0.2.1\tPUT\td1.cloudfront.example\t/a%2520b\t429\tError\th.example\t::2,%20::3\tHit"
)

func TestProxiesAndCDNs(t *testing.T) {
	for log, want := range map[string]string{
		haproxyLine:    "14:05:07.25|2001:db8::7|||PUT|h.example|/a?b",
		envoyLine:      `14:05:07.25|10.0.0.2|192.0.2.1||PUT|h.example|/a"b`,
		istioLine:      "14:05:07.25|192.0.2.1|||PUT|h.example|/a",
		albLine:        "14:05:07.25|2001:db8::7|||PUT|h.example:443|/a?b",
		traefikLine:    "14:05:07.25|10.0.0.2|192.0.2.1||PUT|h.example|/a",
		cloudflareLine: "14:05:07.25|192.0.2.1|||PUT|h.example|/a",
		cloudFrontLog:  "14:05:07|192.0.2.1|::2, ::3||PUT|h.example|/a%20b",

		strings.Replace(traefikLine, "192.0.2.1", "10.0.0.2", 1):                                               "14:05:07.25|10.0.0.2|||PUT|h.example|/a",
		`{"date":"2026-02-20","time":"14:05:07","c-ip":"::1","cs-uri-stem":"/a","sc-status":"429"}`:            "14:05:07|::1|||||/a",
		`{"timestamp":"2026-02-20T14:05:07+0000","client_ip":"::1","url":"/a","response_status":429}`:          "14:05:07|::1|||||/a",
		`{"start_time":"2026-02-20T14:05:07Z","downstream_remote_address":"[::1]:5","response_code":429}`:      "14:05:07|::1|||||",
		"#Fields: c-ip\n#Fields: time cs(User-Agent) date c-ip sc-status\n14:05:07 \"a b\" 2026-02-20 ::1 429": "14:05:07|::1|||||",
	} {
		if got := describe(t, Options{}, log); got != want {
			t.Errorf("%s\n got %s\nwant %s", log, got, want)
		}
		if got := render(t, Options{}, log, func(e *Entry) string { return fmt.Sprint(e.Status) }); got != "429" {
			t.Errorf("%s: the status is %s", log, got)
		}
	}
}

func TestWrappers(t *testing.T) {
	long := strings.Replace(commonLine, "/a", "/a"+strings.Repeat("x", 16<<10), 1)
	docker := func(text, stream string) string {
		return fmt.Sprintf(`{"log":%q,"stream":%q,"time":"2020-01-01T00:00:00Z"}`+"\n", text, stream)
	}
	const cri = "2020-01-01T00:00:00.5Z "
	for _, log := range []string{
		"Feb  3 00:00:00 web-1 nginx: " + commonLine,
		"<190>Feb 20 00:00:00 nginx[12]: " + commonLine,
		"<6>" + commonLine,
		"<134>2020-01-01T00:00:00Z cache-fra1 logs[7]: " + commonLine,
		"2020-01-01T00:00:00.123456+01:00 web-1 nginx: " + commonLine,
		"<134>1 2020-01-01T00:00:00Z web-1 nginx 7 - - " + commonLine,
		`<134>1 2020-01-01T00:00:00Z web-1 nginx 7 - [a b="c\] d"][e] ` + commonLine,
		cri + "stdout F " + commonLine,
		cri + "stdout P " + commonLine[:10] + "\n" + cri + "stderr F \n" + cri + "stdout F " + commonLine[10:],
		"Feb  3 00:00:00 node-1 pod: " + cri + "stdout F " + commonLine,
		docker(commonLine+"\n", "stdout"),
		docker(long[:16<<10], "stdout") + docker(long[16<<10:]+"\n", "stdout"),
		docker(`{"remote_addr":"192.0.2.1","msec":1771596307,"request":"GET /a H"}`+"\n", "stdout"),
	} {
		if got := describe(t, Options{}, log); strings.TrimRight(got, "x") != "14:05:07|192.0.2.1|||GET||/a" {
			t.Errorf("%.200s: got %.200s", log, got)
		}
	}
}

func TestCacheStatus(t *testing.T) {
	for atEdge, statuses := range map[bool][]string{
		true:  {"hit", "HIT", "Hit", "stale", "updating", "HIT-STALE-CLUSTER", "HIT, MISS", "Hit from cloudfront", "Redirect"},
		false: {"", "miss", "MISS-CLUSTER", "HITPASS", "PASS", "RefreshHit", "revalidated", "expired", "dynamic", "bypass", "unknown", "Error"},
	} {
		for _, status := range statuses {
			if AnsweredAtEdge(status) != atEdge {
				t.Errorf("%q: want %v", status, atEdge)
			}
		}
	}
	for log, want := range map[string]string{
		cloudflareLine: "true hit", cloudFrontLog: "true Hit", commonLine: "false ",
		`{"remote_addr":"::1","msec":1771596307,"upstream_cache_status":""}`: "true ",
	} {
		if got := render(t, Options{}, log, func(e *Entry) string { return fmt.Sprint(e.HasCacheStatus, " ", e.CacheStatus) }); got != want {
			t.Errorf("%s: got %q, want %q", log, got, want)
		}
	}
}

func TestMapping(t *testing.T) {
	mapping, err := ParseMapping("ip=net.peer.addr, time=at,path=net.target,method=verb.name")
	if err != nil {
		t.Fatal(err)
	}
	const line = `{"ip":"10.0.0.1","request":"r-17","net":{"peer":{"addr":"192.0.2.1"},"target":"/a","host":"no"},"at":1771596307,"verb.name":"PUT","host":"h"}`
	if got := describe(t, Options{Mapping: mapping}, line); got != "14:05:07|192.0.2.1|||PUT|h|/a" {
		t.Errorf("got %s", got)
	}
	for _, bad := range []string{"address=a", "ip", "ip=a,ip=b", "ip=a,time=a"} {
		if _, err := ParseMapping(bad); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func TestATimeWithoutAZone(t *testing.T) {
	show := func(e *Entry) string { return fmt.Sprint(e.Time.Format("15:04 "), e.ZoneAssumed) }
	zone, err := ParseZone("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	log := haproxyLine + "\n" + commonLine + "\n" + cloudFrontLog
	if got := render(t, Options{}, log, show); got != "14:05 true\n14:05 false\n14:05 false" {
		t.Errorf("with no zone given: %q", got)
	}
	if got := render(t, Options{Zone: zone}, log, show); got != "19:05 false\n14:05 false\n14:05 false" {
		t.Errorf("in New York: %q", got)
	}
}

func TestWhatAFileLooksLike(t *testing.T) {
	for log, want := range map[string]string{
		"2026/02/20 14:05:07 [error] 1#1: open() failed":    "a server's error log",
		"<!DOCTYPE html><title>403</title>":                 "a web page",
		"customer,time,requests":                            "such as CSV",
		"2026-02-20 14:05:07 ::1 GET /a 200":                "lost its #Fields",
		"192.0.2.0/24":                                      "a list of addresses",
		"::1:5 [20/Feb/2026:14:05:07.250] fe be/s 1/0/2 88": "without option httplog",
		"\x7fELF\x00\x01":                                   "binary data",
		"PK\x03\x04":                                        "a zip archive",
		"PAR1":                                              "Parquet",
		strings.Repeat("\x00", 257) + "ustar\x00":           "a tar archive",
		`{"who":"::1","when":1}`:                            "its keys are who, when",
		"#Fields: date time c-ip\n2026-02-20 14:05:07":      "fewer values",

		strings.Replace(envoyLine, "192.0.2.1,10.0.0.2", "-", 1): "use_remote_address",
	} {
		if got := describe(t, Options{}, log); !strings.Contains(got, want) {
			t.Errorf("%.80q: got %q, want %q", log, got, want)
		}
	}
}
