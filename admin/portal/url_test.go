package portal

import (
	"net/url"
	"strings"
	"testing"
)

func TestParseURL(t *testing.T) {
	for text, want := range map[string]string{
		"https://usage.example.com":  "https://usage.example.com",
		"HTTP://[::1]:8472/":         "http://[::1]:8472/",
		"https://example.com/usage":  "https://example.com/usage/",
		"javascript:alert(1)":        "",
		"https://ada:pw@example.com": "",
		"https://example.com/?":      "",
		"https://:443":               "",
	} {
		if got, err := ParseURL(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("https://example.com/a%2Fb")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseURL(text)
		if err != nil {
			return
		}
		if u, err := url.Parse(strings.TrimSuffix(parsed, "/") + "/#secret"); err != nil || u.Fragment != "secret" || u.RawQuery != "" {
			t.Errorf("a link to %q is %v, %v", parsed, u, err)
		}
	})
}
