package check

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"

	"github.com/limiterd/limiterd/gateway/answer"
	"github.com/limiterd/limiterd/gateway/http1"
)

// respond queues the answer to a request that read gave, and says whether the connection may go on.
func (s *Server) respond(x *exchange, readErr error) (keepAlive bool) {
	defer func() {
		if cause := recover(); cause != nil {
			s.config.Log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("a check failed")
			x.refuse(answer.NewProblem(http.StatusInternalServerError, "the check failed: see limiterd's log"))
			x.finish(false)
		}
	}()
	x.now = s.config.Gateway.Now()
	x.begin()
	switch {
	case readErr == nil || errors.Is(readErr, errBodyIgnored):
		s.dispatch(x)
	case x.route.answersProxy():
		x.denyUnread(unreadable(x.route, readErr))
	default:
		x.refuse(unreadable(x.route, readErr))
	}
	keepAlive = readErr == nil && !x.request.Close && x.conn.stopping.Err() == nil
	x.finish(keepAlive)
	return keepAlive
}

func (s *Server) dispatch(x *exchange) {
	switch to := x.route; {
	case to == routeUnknown:
		x.refuse(answer.NewProblem(http.StatusNotFound, "no such path: checks go to POST /v1/check, and the admin app has a port of its own"))
	case to == routeHealth, to == routeReady && s.config.Ready():
		x.setHeader("Content-Type", "text/plain; charset=utf-8")
		x.body = append(x.body, "ok\n"...)
	case to == routeReady:
		x.refuse(answer.NewProblem(http.StatusServiceUnavailable, "limiterd is starting, stopping, or a follower that has yet to get a policy"))
	case !s.admit(x):
	case to.answersProxy():
		s.serveAuth(x)
	case to == routeMetrics:
		s.serveMetrics(x)
	case x.request.Method != http.MethodPost:
		x.refuse(answer.NewProblem(http.StatusMethodNotAllowed, "this path takes only POST"))
		x.setHeader("Allow", http.MethodPost)
	case to == routeCheck:
		s.serveCheck(x)
	case to == routeBatch:
		s.serveBatch(x)
	case to == routeSettle:
		s.serveSettle(x)
	default:
		s.serveSettleBatch(x)
	}
}

func (s *Server) serveMetrics(x *exchange) {
	x.setHeader("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	if err := s.config.Metrics(x); err != nil {
		s.config.Log.Error().Err(err).Msg("cannot gather the metrics")
		x.refuse(answer.NewProblem(http.StatusInternalServerError, "cannot gather the metrics: "+err.Error()))
	}
}

func maxBody(to route) int64 {
	if to == routeBatch || to == routeSettleBatch {
		return answer.MaxBatchBytes
	}
	return answer.MaxCheckBytes
}

func tooLarge(to route) *answer.Problem {
	if to == routeBatch || to == routeSettleBatch {
		return answer.NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is too large: a batch has at most %d MiB", answer.MaxBatchBytes>>20))
	}
	return answer.NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is too large: a check has at most %d KiB", answer.MaxCheckBytes>>10))
}

// unreadable says why a request could not be read, and quotes nothing of it, since it may hold tokens.
func unreadable(to route, err error) *answer.Problem {
	switch refused, ok := errors.AsType[*http1.Error](err); {
	case ok && refused.Status == http.StatusRequestHeaderFieldsTooLarge:
		return answer.NewProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the headers are larger than %d KiB", answer.MaxHeaderBytes>>10))
	case errors.Is(err, errBodyTooLarge):
		return tooLarge(to)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return answer.NewProblem(http.StatusRequestTimeout, "the request took too long to arrive")
	case ok:
		return answer.NewProblem(http.StatusBadRequest, "the request is not valid HTTP: "+refused.Reason)
	default:
		return answer.NewProblem(http.StatusBadRequest, "the request is not valid HTTP")
	}
}
