package cli

import (
	"context"
	"net/http"
)

func admins() resource { return newResource("/admins", "name role created") }

type adminsCmd struct {
	remote
	List          listAdmins    `cmd:"" default:"withargs" help:"List who can sign in to the admin app."`
	Add           addAdmin      `cmd:"" aliases:"create" help:"Add an admin or a viewer."`
	Set           setAdmin      `cmd:"" aliases:"update" help:"Change someone's role."`
	ResetPassword resetPassword `cmd:"" help:"Give someone a new password, and sign them out everywhere."`
	SetupLink     setupLink     `cmd:"" help:"Make a new link that creates the first admin in a browser."`
	SignInLink    signInLink    `cmd:"" help:"Make a link that signs someone in once, with no password and no single sign-on."`
	Remove        removeAdmin   `cmd:"" aliases:"delete" help:"Remove an admin or a viewer."`
}

func (adminsCmd) Help() string {
	return `A password is asked for, or read from standard input. It is never an argument, which other users could see.

Examples:

	limiterd admins add finance --role viewer
	limiterd admins reset-password finance < new-password.txt`
}

type listAdmins struct{}

func (listAdmins) Run(ctx context.Context, s *session) error { return s.list(ctx, admins(), filter()) }

type addAdmin struct {
	Name string `arg:"" help:"The name to sign in with."`
	Role string `enum:"admin,viewer" default:"admin" help:"admin, or viewer, who can change nothing."`
}

func (c *addAdmin) Run(ctx context.Context, s *session) error {
	password, err := s.newPassword(ctx)
	if err != nil {
		return err
	}
	return s.create(ctx, admins(), map[string]string{"name": c.Name, "role": c.Role, "password": password})
}

type setAdmin struct {
	Name string `arg:"" json:"-" help:"Whose role to change."`
	Role string `json:"role" enum:"admin,viewer" required:"" help:"admin, or viewer, who can change nothing."`
}

func (c *setAdmin) Run(ctx context.Context, s *session) error {
	return s.change(ctx, admins(), c.Name, c)
}

type resetPassword struct {
	Name string `arg:"" help:"The name that they sign in with."`
}

func (c *resetPassword) Run(ctx context.Context, s *session) error {
	password, err := s.newPassword(ctx)
	if err != nil {
		return err
	}
	return s.change(ctx, admins(), c.Name, map[string]string{"password": password})
}

type setupLink struct{}

func (setupLink) Run(ctx context.Context, s *session) error {
	return s.makeLink(ctx, "/setup/link")
}

type signInLink resetPassword

func (c *signInLink) Run(ctx context.Context, s *session) error {
	return s.makeLink(ctx, admins().at(c.Name)+"/sign-in-link")
}

func (s *session) makeLink(ctx context.Context, path string) error {
	var link struct{ Path string }
	if err := s.api.Do(ctx, http.MethodPost, path, nil, &link); err != nil {
		return err
	}
	return s.done("open", s.api.URL()+link.Path)
}

type removeAdmin resetPassword

func (c *removeAdmin) Run(ctx context.Context, s *session) error {
	return s.remove(ctx, admins(), c.Name)
}
