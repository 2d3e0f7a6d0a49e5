package admin

import (
	"context"
	"time"

	"github.com/limiterd/limiterd/admin/auth"
)

type newAPIToken struct {
	Name    string     `json:"name" doc:"It names the token in the audit log"`
	Scopes  []string   `json:"scopes" nullable:"false" doc:"One or more of read, customers, policy and usage"`
	Expires *time.Time `json:"expires,omitempty" nullable:"true" doc:"null for never"`
}

type issuedAPIToken struct {
	auth.APIToken
	Token string `json:"token" doc:"The secret, shown this once"`
}

func (s *Server) serveAPITokens() {
	route(s, operation(auth.Administer, "list-api-tokens", "GET /api-tokens", "List the API tokens, by name"),
		func(_ context.Context, in *PageQuery) (*reply[countedPage[auth.APIToken]], error) {
			page, err := paginate(*in, s.apiTokens.List(), func(t auth.APIToken) string { return t.Name }, false)
			return &reply[countedPage[auth.APIToken]]{page}, err
		})
	route(s, creating(operation(auth.Administer, "create-api-token", "POST /api-tokens", "Make an API token")),
		func(ctx context.Context, in *struct{ Body newAPIToken }) (*reply[issuedAPIToken], error) {
			token, secret, err := s.apiTokens.Create(actor(ctx), in.Body.Name, in.Body.Scopes, in.Body.Expires)
			return &reply[issuedAPIToken]{issuedAPIToken{token, secret}}, err
		})
	route(s, operation(auth.Administer, "delete-api-token", "DELETE /api-tokens/{id}", "Revoke an API token"),
		func(ctx context.Context, in *ObjectPath) (*none, error) {
			return nil, s.apiTokens.Revoke(actor(ctx), in.ID)
		})
}
