package admin

import (
	"context"
	"strconv"
	"time"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/engine/policy"
)

type auditQuery struct {
	PageQuery
	From   time.Time `query:"from"`
	To     time.Time `query:"to" doc:"Not included"`
	Actor  string    `query:"actor"`
	Kind   string    `query:"kind"`
	Object string    `query:"object"`
	Order  string    `query:"order" default:"asc" enum:"asc,desc" doc:"desc puts the newest first"`
}

func (q *auditQuery) matches(e policy.AuditEntry) bool {
	return !e.Time.Before(q.From) && (q.To.IsZero() || e.Time.Before(q.To)) &&
		(q.Actor == "" || q.Actor == e.Actor) && (q.Kind == "" || q.Kind == string(e.Kind)) && (q.Object == "" || q.Object == e.Object)
}

func (s *Server) serveAudit() {
	route(s, operation(auth.Read, "list-audit", "GET /audit", "List the admin changes"), s.listAudit)
}

func (s *Server) listAudit(_ context.Context, in *auditQuery) (*reply[Page[policy.AuditEntry]], error) {
	key, err := in.after()
	if err != nil {
		return nil, err
	}
	after, err := strconv.ParseUint("0"+key, 10, 64)
	if err != nil {
		return nil, errBadCursor()
	}
	page := Page[policy.AuditEntry]{Items: []policy.AuditEntry{}}
	err = s.database.ScanAudit(after, in.Order == "desc", func(e policy.AuditEntry) bool {
		switch {
		case !in.matches(e):
		case len(page.Items) < in.Limit:
			page.Items = append(page.Items, e)
		default:
			page.Next = cursorAt(strconv.FormatUint(page.Items[in.Limit-1].ID, 10))
		}
		return page.Next == ""
	})
	return &reply[Page[policy.AuditEntry]]{page}, err
}

// audit records an admin write that is not an edit of the policy; the store records those.
func (s *Server) audit(ctx context.Context, action string, kind policy.Kind, object string, before, after any) error {
	return s.database.AppendAudit(policy.AuditEntry{
		Time: s.now(), Actor: actor(ctx), Action: action, Kind: kind, Object: object, Count: 1, Before: before, After: after,
	})
}
