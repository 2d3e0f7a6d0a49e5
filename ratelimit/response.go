package ratelimit

import (
	"bufio"
	"io"
	"net"
	"net/http"

	"github.com/limiterd/limiterd/gateway/answer"
)

// responseWriter takes the limit headers off a response that turns out to be one for shared caches.
// Streams, WebSockets and sendfile work through it.
type responseWriter struct {
	http.ResponseWriter
	request *http.Request
	settled bool
}

func (w *responseWriter) settleHeaders() {
	if w.settled {
		return
	}
	w.settled = true
	if header := w.Header(); answer.SharedCachesMayStore(w.request.Method, w.request.Header, header) {
		header.Del(answer.HeaderLimit)
		header.Del(answer.HeaderRemaining)
		header.Del(answer.HeaderReset)
	}
}

func (w *responseWriter) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.settleHeaders()
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *responseWriter) Write(data []byte) (int, error) {
	w.settleHeaders()
	return w.ResponseWriter.Write(data)
}

func (w *responseWriter) ReadFrom(source io.Reader) (int64, error) {
	w.settleHeaders()
	return io.Copy(w.ResponseWriter, source)
}

func (w *responseWriter) FlushError() error {
	w.settleHeaders()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *responseWriter) Flush() { _ = w.FlushError() } // http.Flusher has no way to report

func (w *responseWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.settled = true
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

// Unwrap is for [http.ResponseController].
func (w *responseWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
