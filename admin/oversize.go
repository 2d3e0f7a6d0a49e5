package admin

import (
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/limiterd/limiterd/gateway/answer"
)

// lingerTimeout is how long a client gets to finish sending a body that has been refused.
const lingerTimeout = 5 * time.Second

// refuseUnread answers a request whose length is past the limit, at once and without keeping its body. It then
// reads and discards the body, since many clients look for an answer only when they have sent all.
func (s *Server) refuseUnread(w http.ResponseWriter, r *http.Request, limit int64) {
	problem := s.problem(&http.MaxBytesError{Limit: limit})
	body, control := problem.JSON(), http.NewResponseController(w)
	w.Header().Set("Content-Type", answer.ProblemType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("Connection", "close")
	w.WriteHeader(problem.Status)
	if _, err := w.Write(body); err == nil && control.Flush() == nil && control.SetReadDeadline(time.Now().Add(lingerTimeout)) == nil {
		_, _ = io.Copy(io.Discard, r.Body)
	}
}
