package admin

import (
	"context"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/engine/policy"
)

// issuedToken is the answer to creating a token.
type issuedToken struct {
	*policy.Token
	Secret string `json:"token,omitempty" doc:"The secret, shown this once; absent when sha256 was given"`
}

func (s *Server) serveTokens() {
	tokens := resource[policy.Token, *policy.Token]{
		Server: s, kind: policy.KindToken, get: objects.Token, put: (*policy.Draft).PutToken, remove: (*policy.Draft).DeleteToken,
		view: (*policy.Token).Redacted,
	}
	tokens.serveObjects()
	editRoute[policy.Token](s, creating(operation(auth.Customers|auth.Policy, "create-token", "POST /tokens", "Create a token, or register one by its hash")),
		func(ctx context.Context, in *EditRequest) (*tagged[issuedToken], error) {
			var secret string
			t, err := tokens.create(ctx, in, func(t *policy.Token) {
				if t.SHA256 == "" {
					secret, t.SHA256 = policy.NewSecret()
				}
			})
			if err != nil {
				return nil, err
			}
			return &tagged[issuedToken]{etagOf(t), issuedToken{t.Redacted(), secret}}, nil
		})
	route(s, operation(customerReaders|auth.Policy, "list-tokens", "GET /tokens", "List the tokens, by id"), func(_ context.Context, in *struct {
		SearchQuery
		CustomerFilter
		Publisher string `query:"publisher" doc:"Only this publisher's"`
		Tier      string `query:"tier" doc:"Only those that put a publisher on this tier"`
	}) (*reply[countedPage[*policy.Token]], error) {
		p := s.policy.Current()
		if err := in.check(p); err != nil {
			return nil, err
		}
		var found []*policy.Token
		matches := in.matcher()
		for t := range p.Tokens() {
			if (in.Customer == "" || in.Customer == t.Customer) && (in.Publisher == "" || in.Publisher == t.Publisher) &&
				(in.Tier == "" || in.Tier == t.Tier) && matches(t.ID, t.Publisher, t.Customer, t.Tier, t.Note) {
				found = append(found, t)
			}
		}
		return tokens.list(in.PageQuery, found, func(t *policy.Token) string { return t.ID })
	})
}
