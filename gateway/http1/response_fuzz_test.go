package http1

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
)

// Where both accept an answer's head, net/http finds the same status and the same length.
func FuzzResponse(f *testing.F) {
	f.Add("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
	f.Add("HTTP/1.1 404\nTransfer-Encoding: chunked\nContent-Length: 9\n\n0\r\n\r\n")
	f.Add("HTTP/1.0 500 x\r\nConnection: keep-alive\r\n\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		var ours Response
		if ours.Read(bufio.NewReaderSize(strings.NewReader(text), 16), 4000) != nil {
			return
		}
		theirs, err := http.ReadResponse(bufio.NewReader(strings.NewReader(text)), nil)
		if err != nil {
			return
		}
		defer theirs.Body.Close()
		if ours.Status != theirs.StatusCode || HasBody("GET", ours.Status) && max(ours.Length, -1) != theirs.ContentLength {
			t.Errorf("%q has the status %d and the length %d; net/http has %d and %d", text, ours.Status, ours.Length, theirs.StatusCode, theirs.ContentLength)
		}
	})
}
