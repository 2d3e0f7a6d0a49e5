package admin

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/gateway/answer"
)

// maxBody is the largest body of a route that does not set its own MaxBodyBytes.
const maxBody = 1 << 20

// maxOpenBody is the largest body that a stranger may send.
const maxOpenBody = 8 << 10

// operation describes a route, which is open to actors with any of the permissions that it needs.
// The pattern is a method and a path below /api/v1: "GET /tiers/{id}".
func operation(needs auth.Permission, id, pattern, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	tag, _, _ := strings.Cut(path[1:], "/")
	op := huma.Operation{
		OperationID: id, Method: method, Path: apiPrefix + path, Summary: summary, Tags: []string{tag},
		MaxBodyBytes: maxBody, Metadata: map[string]any{needsKey: needs},
	}
	if needs == auth.Anyone {
		op.MaxBodyBytes, op.Security = maxOpenBody, []map[string][]string{{}}
	}
	return op
}

// creating makes op answer 201.
func creating(op huma.Operation) huma.Operation {
	op.DefaultStatus = http.StatusCreated
	return op
}

// route registers a handler behind the guard, and answers its errors as problems.
func route[In, Out any](s *Server, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, problemError{s.problem(err)}
		}
		return out, nil
	})
}

// primaryRoute registers a route that reads what only the primary keeps.
func primaryRoute[In, Out any](s *Server, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	route(s, op, func(ctx context.Context, in *In) (*Out, error) {
		if s.primary != nil {
			return nil, answer.NewProblem(http.StatusConflict, "this node is a follower and keeps no usage or events; ask the primary: "+s.primary())
		}
		return handle(ctx, in)
	})
}

// none is the input of a route that takes nothing, and the output of one that answers 204.
type none struct{}

// reply is an answer with a JSON body.
type reply[T any] struct{ Body T }
