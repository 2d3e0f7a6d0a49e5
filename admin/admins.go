package admin

import (
	"context"

	"github.com/limiterd/limiterd/admin/auth"
)

type newAdmin struct {
	Name     string    `json:"name"`
	Password string    `json:"password" doc:"10 to 256 characters"`
	Role     auth.Role `json:"role" enum:"admin,viewer"`
}

type adminPatch struct {
	Password *string    `json:"password,omitempty" doc:"A new one ends the admin's other sessions"`
	Role     *auth.Role `json:"role,omitempty" enum:"admin,viewer"`
}

// AdminPath is the {name} of a path.
type AdminPath struct {
	Name string `path:"name"`
}

func (s *Server) serveAdmins() {
	route(s, operation(auth.Staff, "list-admins", "GET /admins", "List the admins, by name"), func(_ context.Context, in *PageQuery) (*reply[countedPage[auth.Account]], error) {
		page, err := paginate(*in, s.accounts.List(), func(a auth.Account) string { return a.Name }, false)
		return &reply[countedPage[auth.Account]]{page}, err
	})
	route(s, creating(operation(auth.Administer, "create-admin", "POST /admins", "Create an admin or a viewer")),
		func(ctx context.Context, in *struct{ Body newAdmin }) (*reply[auth.Account], error) {
			created, err := s.accounts.Create(actor(ctx), in.Body.Name, in.Body.Password, in.Body.Role)
			return &reply[auth.Account]{created}, err
		})
	route(s, operation(auth.Administer, "update-admin", "PATCH /admins/{name}", "Change an admin's password or role"), func(ctx context.Context, in *struct {
		AdminPath
		Body adminPatch
	}) (*reply[auth.Account], error) {
		updated, err := s.accounts.Update(actor(ctx), in.Name, auth.Edit{Role: in.Body.Role, Password: in.Body.Password, KeepSession: callerOf(ctx).session})
		return &reply[auth.Account]{updated}, err
	})
	route(s, creating(operation(auth.Administer, "create-sign-in-link", "POST /admins/{name}/sign-in-link", "Make a link that signs an admin in once, with no password")),
		func(ctx context.Context, in *AdminPath) (*reply[setupLink], error) {
			path, err := s.signInPath(in.Name)
			if err != nil {
				return nil, err
			}
			// The way back in must work on a full disk too.
			s.auditOrLog(ctx, "sign_in_link", auth.Kind, in.Name, nil)
			return &reply[setupLink]{setupLink{path}}, nil
		})
	route(s, operation(auth.Administer, "delete-admin", "DELETE /admins/{name}", "Delete an admin"), func(ctx context.Context, in *AdminPath) (*none, error) {
		return nil, s.accounts.Delete(actor(ctx), in.Name)
	})
}
