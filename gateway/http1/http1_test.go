package http1

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAHeadIsRefusedAsSoonAsItIsTooLarge(t *testing.T) {
	for _, filler := range []string{"x", "A: b\r\n", "\r\n"} {
		from := strings.NewReader(strings.Repeat(filler, 1<<20))
		var q Request
		refused, ok := errors.AsType[*Error](q.Read(bufio.NewReader(from), 8192))
		if read := from.Size() - int64(from.Len()); !ok || refused.Status != http.StatusRequestHeaderFieldsTooLarge || read > 16384 {
			t.Errorf("%q: %v after %d bytes", filler, refused, read)
		}
	}
}

// FuzzRequest checks that net/http finds the same request, and the same end of it, in whatever is accepted here.
func FuzzRequest(f *testing.F) {
	f.Add("POST /a?b HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\nConnection: close, x\r\n\r\nokGET")
	f.Add("PUT / HTTP/1.1\nhost: a\ntransfer-encoding: chunked\n\n2\r\nok\r\n0\r\nSum: 1\r\n\r\nrest")
	f.Add("GET /é HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		ours := bufio.NewReaderSize(iotest.OneByteReader(strings.NewReader(text)), 16)
		var q Request
		var body Body
		if q.Read(ours, 4000) != nil || q.Validate() != nil || len(q.Values("Trailer")) > 0 || !strings.HasPrefix(text, q.Method+" "+q.Target+" ") {
			return
		}
		body.Reset(ours, q.BodyLength())
		content, err := io.ReadAll(&body)
		if err != nil || len(text) > 4000 {
			return
		}
		theirs := bufio.NewReader(strings.NewReader(text))
		r, err := http.ReadRequest(theirs)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		want, err := io.ReadAll(r.Body)
		rest, _ := io.ReadAll(ours)
		wantRest, _ := io.ReadAll(theirs)
		if err != nil || r.Host != q.Host || string(want) != string(content) || string(wantRest) != string(rest) || r.Close && !q.Close {
			t.Errorf("%q: body %q, then %q; net/http has %q, then %q, %v", text, content, rest, want, wantRest, err)
		}
	})
}
