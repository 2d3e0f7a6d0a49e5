package cli

import (
	"context"
	"fmt"
)

func apiTokens() resource { return newResource("/api-tokens", "id name scopes expires last_used") }

type apiTokensCmd struct {
	remote
	List   listAPITokens  `cmd:"" default:"withargs" help:"List the API tokens, without their secrets."`
	Add    addAPIToken    `cmd:"" aliases:"create" help:"Make an API token, and show its secret this once."`
	Remove removeAPIToken `cmd:"" aliases:"delete,revoke" help:"Revoke an API token."`
}

func (apiTokensCmd) Help() string {
	return `A program sends its token as Authorization: Bearer TOKEN. The commands take it in LIMITERD_ADMIN_TOKEN.

Examples:

	limiterd api-tokens add billing --scopes read
	limiterd api-tokens add signup --scopes customers --expires 90d --json | jq -r .token`
}

type listAPITokens struct{}

func (listAPITokens) Run(ctx context.Context, s *session) error {
	return s.list(ctx, apiTokens(), filter())
}

type addAPIToken struct {
	Name    string   `arg:"" json:"name" help:"What the audit log calls it."`
	Scopes  []string `json:"scopes" required:"" placeholder:"SCOPE" help:"What it may do: read, customers, policy or usage."`
	Expires *expiry  `json:"expires,omitempty" placeholder:"WHEN" help:"A time, a day, or a span such as 90d. Never by default."`
}

func (c *addAPIToken) Run(ctx context.Context, s *session) error {
	err := s.create(ctx, apiTokens(), c)
	if err == nil && !s.json {
		fmt.Fprintln(s.err, "Copy the token now: only its hash is kept.")
	}
	return err
}

type removeAPIToken struct {
	ID string `arg:"" help:"The token's id, which is not its secret."`
}

func (c *removeAPIToken) Run(ctx context.Context, s *session) error {
	return s.remove(ctx, apiTokens(), c.ID)
}
