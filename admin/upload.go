package admin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

const uploadTimeout = 10 * time.Minute

// Upload is the input of a route whose body is a file, of any Content-Type.
type Upload struct {
	DryRun  bool   `query:"dry_run" doc:"Answer as usual, and change nothing"`
	RawBody []byte `contentType:"application/octet-stream"`
}

// uploadRoute registers a route whose input embeds Upload. A *sheet.Error is answered with 422.
func uploadRoute[In, Out any](s *Server, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	op.MaxBodyBytes, op.BodyReadTimeout, op.SkipValidateBody = cmp.Or(op.MaxBodyBytes, sheet.MaxFile), uploadTimeout, true
	op.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{}}
	route(s, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if refusal, ok := errors.AsType[*sheet.Error](err); ok {
			return nil, answer.NewProblem(http.StatusUnprocessableEntity, refusal.Error())
		}
		return out, err
	})
	op.RequestBody.Required = false // an empty file is its reader's to judge
}

// PolicyUpload is the input of a route whose file edits the policy.
type PolicyUpload struct {
	Upload
	Force bool `query:"force" doc:"Accept a binding or a trusted proxy that is wider than /8"`
}

// run makes the edit in one transaction, or only tries it.
func (in *PolicyUpload) run(ctx context.Context, s *Server, edit func(*policy.Draft) error) ([]policy.Change, error) {
	forced := withinScopes(ctx, func(d *policy.Draft) error {
		if in.Force {
			d.Force()
		}
		return edit(d)
	})
	if in.DryRun {
		return s.policy.Preview(forced)
	}
	return s.policy.Update(actor(ctx), forced)
}
