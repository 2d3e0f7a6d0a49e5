package admin

import (
	"context"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/engine/policy"
)

func (s *Server) serveSettings() {
	route(s, operation(policyReaders, "get-settings", "GET /settings", "Read the settings"), func(context.Context, *none) (*tagged[*policy.Settings], error) {
		settings := s.policy.Current().Settings()
		return &tagged[*policy.Settings]{etagOf(settings), settings}, nil
	})
	editRoute[policy.Settings](s, operation(auth.Policy, "update-settings", "PATCH /settings", "Change the given settings"), s.patchSettings)
	allowNull[policy.Settings](s, "auto_enforce")
}

func (s *Server) patchSettings(ctx context.Context, in *struct {
	Precondition
	EditRequest
}) (*tagged[*policy.Settings], error) {
	fields, err := in.fields()
	if err != nil {
		return nil, err
	}
	settings, err := edit(ctx, s, in.Force, func(d *policy.Draft) (*policy.Settings, error) {
		if err := in.check(d.Settings()); err != nil {
			return nil, err
		}
		after := *d.Settings()
		if err := fields.Patch(&after); err != nil {
			return nil, err
		}
		return d.PutSettings(after)
	})
	return &tagged[*policy.Settings]{etagOf(settings), settings}, err
}
