package answer

import (
	"strings"
	"testing"
)

func rendered(t *testing.T, page *Page, r Result) string {
	t.Helper()
	var out strings.Builder
	if err := page.Render(&out, &r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPageKeepsTextAsText(t *testing.T) {
	html := rendered(t, DefaultPage(), Result{Identity: "publisher:<img src=x>", LimitName: "tier", Limit: 5, RetryAfter: 1712,
		Message: "<script>alert(1)</script>", ActionURL: "javascript:alert(1)"})
	for _, bad := range []string{"<script", "<img", "javascript:"} {
		if strings.Contains(html, bad) {
			t.Errorf("the page has %q", bad)
		}
	}
	if !strings.Contains(html, "&lt;script&gt;") || !strings.Contains(html, "29 minutes") {
		t.Error(html)
	}
}

func TestPagePromisesNoTimeToTheBlocked(t *testing.T) {
	if html := rendered(t, DefaultPage(), Result{LimitName: "rule:block", RetryAfter: 3600, Hopeless: true}); strings.Contains(html, "come back") {
		t.Error(html)
	}
}

func TestInWords(t *testing.T) {
	for seconds, want := range map[int64]string{1: "1 second", 119: "119 seconds", 121: "3 minutes", 3660: "61 minutes",
		7201: "3 hours", 86400: "24 hours", 30 * 86400: "30 days"} {
		if got := string(appendWait(nil, seconds)); got != want {
			t.Errorf("%d s is %q, want %q", seconds, got, want)
		}
	}
}

func TestOperatorTemplate(t *testing.T) {
	page, err := ParsePage("\ufeff<p>{{.Message}} {{.Wait}} {{.RetryAfter}}</p>")
	if err != nil {
		t.Fatal(err)
	}
	if got := rendered(t, page, Result{LimitName: "tier", Limit: 5, RetryAfter: 2, Message: "a<b"}); got != "<p>a&lt;b 2 seconds 2</p>" {
		t.Error(got)
	}
	for text, want := range map[string]string{
		"\n":                                   "empty",
		"\xff\xfe<\x00":                        "UTF-8",
		"a\n{{if .Message}}":                   "page:2",
		"{{if .ActionURL}}{{.Link}}{{end}}":    "Link",
		"{{if not .Wait}}{{.Reason}}{{end}}":   "Reason",
		`<a href="{{.ActionURL}}>unclosed</a>`: "non-text context",
	} {
		if _, err := ParsePage(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func FuzzCachedPage(f *testing.F) {
	pages := []*Page{DefaultPage()}
	for _, text := range []string{
		`<title>{{.Wait}}</title><p title="{{.Identity}}">{{ .Identity -}} {{.Message}}{{if not .Wait}}never{{end}}`,
		`<a href="/?who={{.Identity}}">`, `<a href="{{.Identity}}">`, `<p title={{.Wait}}>`, `<script>a = {{.Identity}}</script>`, `<p style="color:{{.Identity}}">`,
		`{{if eq .Identity "a"}}a{{end}}`, `{{.RetryAfter}}`, `{{with .Identity}}{{len .}}{{end}}`, `{{$.Remaining}}`,
	} {
		page, err := ParsePage(text)
		if err != nil {
			f.Fatal(err)
		}
		pages = append(pages, page)
	}
	f.Add("ip:203.0.113.7", "Ask.", int64(1712), false)
	f.Add("a", "Ask.", int64(1), false)
	f.Add("publisher:<b>&\"'+ \x00\xffé", "<i>", int64(90000), false)
	f.Add("", "", int64(3600), true)
	f.Fuzz(func(t *testing.T, identity, message string, wait int64, hopeless bool) {
		r := Result{Identity: identity, Message: message, RetryAfter: wait, Remaining: wait, Hopeless: hopeless, PortalURL: "https://portal.example/?a&b"}
		for i, page := range pages {
			if got, err := page.append(nil, &r); err != nil || string(got) != rendered(t, page, r) {
				t.Errorf("page %d: %v\n got %s\nwant %s", i, err, got, rendered(t, page, r))
			}
		}
	})
}

func TestADeniedBrowserAllocatesNothingAndIsLinkedToThePortal(t *testing.T) {
	page, r := DefaultPage(), Result{Identity: "ip:203.0.113.7", LimitName: "tier", PortalURL: "https://portal.example/"}
	var encoder Encoder
	var body []byte
	n := testing.AllocsPerRun(100, func() {
		r.RetryAfter += 61
		body = encoder.AppendDenial(body[:0], &r, Visitor{Accept: "text/html"}, page, func(string, string) {})
	})
	if n > 0 || !strings.Contains(string(body), `href="https://portal.example/"`) {
		t.Errorf("%v allocations for %s", n, body)
	}
	if json := encoder.AppendDenial(nil, &r, Visitor{}, page, func(string, string) {}); !strings.Contains(string(json), `"portal_url":"https://portal.example/"`) {
		t.Errorf("%s", json)
	}
}

func BenchmarkPage(b *testing.B) {
	page, r := DefaultPage(), Result{Identity: "ip:203.0.113.7", LimitName: "tier", Limit: 5, RetryAfter: 1712, Message: "Ask for more.", ActionURL: "https://example.com"}
	var encoder Encoder
	var body []byte
	for b.Loop() {
		body = encoder.AppendDenial(body[:0], &r, Visitor{Accept: "text/html"}, page, func(string, string) {})
	}
}
