package check

import (
	"net/http"

	"github.com/limiterd/limiterd/gateway/answer"
)

func (s *Server) serveCheck(x *exchange) {
	if problem := x.decodeCheck(x.request.Body()); problem != nil {
		x.refuse(problem)
		return
	}
	if x.decider.DecideAll(x.now, x.requests, nil); x.decider.Decision().Unidentified {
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
	if problem := x.decodeBatch(x.request.Body()); problem != nil {
		x.refuse(problem)
		return
	}
	x.decider.DecideAll(x.now, x.requests, nil)
	x.body = append(x.body, `{"results":[`...)
	decisions := x.decider.Decisions()
	for i := range decisions {
		if i > 0 {
			x.body = append(x.body, ',')
		}
		switch {
		case !decisions[i].Unidentified:
			x.body = x.decider.AppendResult(x.body, x.decider.Result(i))
		case x.problems[i] != nil:
			x.body = appendItemError(x.body, x.problems[i])
		default:
			x.body = appendItemError(x.body, unidentified())
		}
	}
	x.setHeader("Content-Type", "application/json")
	x.body = append(x.body, "]}"...)
}

// appendItemError writes what stands in the place of a batch's bad item.
func appendItemError(dst []byte, problem *answer.Problem) []byte {
	return append(answer.AppendString(append(dst, `{"error":`...), problem.Detail), '}')
}

func unidentified() *answer.Problem {
	return answer.FieldProblem("ip", "is required, unless customer, publisher or a valid token identifies the caller")
}
