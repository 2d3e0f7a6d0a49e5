package admin

import (
	"context"
	"time"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/admin/portal/link"
)

type newLink struct {
	Note    string     `json:"note,omitempty" doc:"Who or what it is for. The portal never shows it"`
	Expires *time.Time `json:"expires,omitempty" doc:"In 30 days by default, and within a year"`
}

type linkPage struct {
	Page[link.Link]
	Total     int    `json:"total" doc:"Items on all pages"`
	PortalURL string `json:"portal_url" doc:"Where the links lead; empty if there is no portal"`
}

func (s *Server) serveLinks(links *link.Registry) {
	primaryRoute(s, operation(customerReaders, "list-links", "GET /customers/{id}/links", "List a customer's portal links that still work, oldest first"), func(_ context.Context, in *struct {
		ObjectPath
		PageQuery
	}) (*reply[linkPage], error) {
		found, err := links.List(in.ID)
		if err != nil {
			return nil, err
		}
		page, err := paginate(in.PageQuery, found, func(l link.Link) string { return l.Created.Format(time.RFC3339) + l.ID }, false)
		return &reply[linkPage]{linkPage{page.Page, page.Total, links.PortalURL()}}, err
	})
	route(s, creating(operation(auth.Customers, "create-link", "POST /customers/{id}/links", "Make a link to a customer's portal")), func(ctx context.Context, in *struct {
		ObjectPath
		Body *newLink
	}) (*reply[link.Issued], error) {
		if in.Body == nil {
			in.Body = new(newLink)
		}
		issued, err := links.Create(actor(ctx), in.ID, in.Body.Note, in.Body.Expires)
		return &reply[link.Issued]{issued}, err
	})
	route(s, operation(auth.Customers, "delete-link", "DELETE /customers/{id}/links/{link}", "Revoke a portal link"), func(ctx context.Context, in *struct {
		ObjectPath
		Link string `path:"link"`
	}) (*none, error) {
		return nil, links.Revoke(actor(ctx), in.ID, in.Link)
	})
}
