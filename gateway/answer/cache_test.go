package answer

import (
	"net/http"
	"strings"
	"testing"
)

func TestSharedCachesMayStore(t *testing.T) {
	const modified = "Last-Modified: Mon, 02 Jan 2006 15:04:05 GMT"
	for _, c := range []struct {
		method     string
		authorized bool
		response   string
		want       bool
	}{
		{"GET", false, "Content-Type: text/plain", false},
		{"GET", false, "Cache-Control: Public", true},
		{"HEAD", false, "Cache-Control: max-age=600", true},
		{"POST", false, "Cache-Control: public, max-age=600", false},
		{"GET", false, "Cache-Control: max-age=0\n" + modified, false},
		{"GET", false, "Cache-Control: max-age=0, s-maxage=10", true},
		{"GET", false, "Cache-Control: max-age=600\nCache-Control: private", false},
		{"GET", false, `Cache-Control: private="Set-Cookie", max-age=600`, true},
		{"GET", false, "Cache-Control: no-store\nCDN-Cache-Control: max-age=600", true},
		{"GET", true, "Cache-Control: max-age=600", false},
		{"GET", true, "Cache-Control: public, max-age=600", true},
		{"GET", false, "Expires: Fri, 01 Jan 2500 00:00:00 GMT", true},
		{"GET", false, "Expires: 0\n" + modified, false},
		{"GET", false, modified, true},
	} {
		request, response := &http.Request{Method: c.method, Header: http.Header{}}, http.Header{}
		if c.authorized {
			request.Header.Set("Authorization", "Bearer x")
		}
		for line := range strings.SplitSeq(c.response, "\n") {
			name, value, _ := strings.Cut(line, ": ")
			response.Add(name, value)
		}
		if got := SharedCachesMayStore(request.Method, request.Header, response); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func FuzzCacheControl(f *testing.F) {
	f.Add(`public, max-age="60", private="a,b"`)
	f.Fuzz(func(t *testing.T, line string) {
		if !parseCacheControl([]string{line + ",no-store"}).refused {
			t.Error("no-store was missed")
		}
	})
}
