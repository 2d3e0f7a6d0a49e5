package admin

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humamux"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/gateway/answer"
)

// tokenActor stands for the admin token in the audit log. No admin can have this name.
const tokenActor = "(token)"

// access says who may call a route. Unless it is set, a GET is a read and anything else a write.
type access uint8

const (
	writeAccess  access = iota // admins, and not on a follower
	readAccess                 // admins and viewers
	secretAccess               // admins; it reads what viewers must not see
	openAccess                 // anyone; it checks credentials itself
)

const accessKey = "access"

func withAccess(a access, op huma.Operation) huma.Operation {
	op.Metadata[accessKey] = a
	if a == openAccess {
		op.Security = []map[string][]string{{}}
	}
	return op
}

func accessOf(op *huma.Operation) access {
	if a, ok := op.Metadata[accessKey].(access); ok {
		return a
	}
	if op.Method == http.MethodGet {
		return readAccess
	}
	return writeAccess
}

// caller is who made a request, and how.
type caller struct {
	name    string
	role    auth.Role
	session string // the cookie's secret; empty for the admin token
	request *http.Request
	writer  http.ResponseWriter
}

type callerKey struct{}

func callerOf(ctx context.Context) *caller { return ctx.Value(callerKey{}).(*caller) }

// actor names the caller in the audit log.
func actor(ctx context.Context) string { return callerOf(ctx).name }

// guard runs before every route of the API, and before its body is read.
func (s *Server) guard(ctx huma.Context, next func(huma.Context)) {
	r, w := humamux.Unwrap(ctx)
	who := s.authenticate(r)
	who.request, who.writer = r, w
	if refusal := s.refusal(who, accessOf(ctx.Operation())); refusal != nil {
		if refusal.Status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Bearer realm="limiterd"`)
		}
		refusal.ServeHTTP(w, r)
		return
	}
	if limit := ctx.Operation().MaxBodyBytes; r.ContentLength > limit {
		s.refuseUnread(w, r, limit)
		return
	}
	// curl -d calls JSON a form. Cross-origin forms have been refused by now, so the type protects nothing.
	if body := ctx.Operation().RequestBody; body != nil && body.Content["application/json"] != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	next(huma.WithValue(ctx, callerKey{}, who))
}

func (s *Server) authenticate(r *http.Request) *caller {
	// Another scheme, such as Basic, may be meant for a proxy in front.
	if token, found := answer.CutBearer(r.Header.Get("Authorization")); found {
		if sum := sha256.Sum256([]byte(token)); token != "" && subtle.ConstantTimeCompare(sum[:], s.token[:]) == 1 {
			return &caller{name: tokenActor, role: auth.Admin}
		}
	}
	for _, cookie := range r.CookiesNamed(sessionCookie) {
		if a, ok := s.accounts.Session(cookie.Value); ok {
			return &caller{name: a.Name, role: a.Role, session: cookie.Value}
		}
	}
	return &caller{}
}

func (s *Server) refusal(who *caller, needs access) *answer.Problem {
	switch {
	case s.origins.Check(who.request) != nil:
		return answer.NewProblem(http.StatusForbidden, "a page from another origin may not make this request")
	case needs == openAccess:
		return nil
	case who.role == "":
		return answer.NewProblem(http.StatusUnauthorized, "sign in, or send the admin token as Authorization: Bearer TOKEN")
	case needs != readAccess && who.role != auth.Admin:
		return answer.NewProblem(http.StatusForbidden, "this needs the role admin, and "+who.name+" is a viewer")
	case needs == writeAccess && s.primary != nil:
		return answer.NewProblem(http.StatusConflict, "this node is a follower and takes no changes; make them on the primary: "+s.primary())
	}
	return nil
}
