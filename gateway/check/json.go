package check

import (
	"net/http"

	"github.com/limiterd/limiterd/gateway/answer"
)

func (s *Server) serveCheck(x *exchange) {
	if problem := x.decodeCheck(x.content, s.config.Gateway.Policy()); problem != nil {
		x.refuse(problem)
		return
	}
	if x.decider.DecideAll(x.now, x.requests, x.rawHeaders); x.decider.Decision().Unidentified {
		x.refuse(unidentified())
		return
	}
	result := x.decider.Result(0)
	if !result.Allowed {
		x.status = http.StatusTooManyRequests
		x.setHeader("Cache-Control", "no-store")
	}
	x.setHeader("Content-Type", "application/json")
	x.setLimitHeaders(result)
	x.body = x.decider.AppendResult(x.body, result)
}

func (s *Server) serveBatch(x *exchange) {
	if problem := x.decodeChecks(x.content, s.config.Gateway.Policy()); problem != nil {
		x.refuse(problem)
		return
	}
	x.decider.DecideAll(x.now, x.requests, x.rawHeaders)
	decisions := x.decider.Decisions()
	x.answerBatch(len(decisions), func(i int) *answer.Problem {
		switch {
		case !decisions[i].Unidentified:
			x.body = x.decider.AppendResult(x.body, x.decider.Result(i))
			return nil
		case x.problems[i] != nil:
			return x.problems[i]
		}
		return unidentified()
	})
}

// answerBatch writes a list of results. For each index, result adds one to the body, or says why there is none.
func (x *exchange) answerBatch(items int, result func(i int) *answer.Problem) {
	x.setHeader("Content-Type", "application/json")
	x.body = append(x.body, `{"results":[`...)
	for i := range items {
		if i > 0 {
			x.body = append(x.body, ',')
		}
		if problem := result(i); problem != nil {
			x.body = appendItemError(x.body, problem)
		}
	}
	x.body = append(x.body, "]}"...)
}

func appendItemError(dst []byte, problem *answer.Problem) []byte {
	if dst = answer.AppendString(append(dst, `{"error":`...), problem.Detail); problem.Status == http.StatusServiceUnavailable {
		dst = append(dst, `,"retry":true`...)
	}
	return append(dst, '}')
}

func unidentified() *answer.Problem {
	return answer.FieldProblem("ip", "is required, unless customer, publisher or a valid token identifies the caller")
}
