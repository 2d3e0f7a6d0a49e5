package admin

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
	"github.com/limiterd/limiterd/gateway/socket"
)

const deviceLife = 365 * 24 * time.Hour

// session is who is acting.
type session struct {
	Name   string      `json:"name"`
	Role   auth.Role   `json:"role,omitempty" enum:"admin,viewer" doc:"Absent for an API token"`
	Method auth.Method `json:"method" enum:"password,oidc,admin_token,api_token"`
	SSO    bool        `json:"sso" doc:"They signed in through the OpenID provider, and have no password here"`
	Scopes []string    `json:"scopes" nullable:"false"`
}

func showSession(a auth.Actor) *reply[session] {
	return &reply[session]{session{a.Name, a.Role, a.Method, a.Method == auth.ByOIDC, a.Scopes()}}
}

type passwordChange struct {
	CurrentPassword string `json:"current_password" maxLength:"1024"`
	Password        string `json:"password" doc:"10 to 256 characters"`
}

type signIn struct {
	Name     string `json:"name,omitempty" maxLength:"200"`
	Password string `json:"password,omitempty" maxLength:"1024"`
	Token    string `json:"token,omitempty" doc:"The secret of a one-time sign-in link, in place of name and password"`
}

type setup struct {
	Token    string `json:"token" doc:"What follows # in the setup link"`
	Name     string `json:"name"`
	Password string `json:"password"`
}

type setupLink struct {
	Path string `json:"path" doc:"To be opened on the admin listener"`
}

func (s *Server) serveSessions() {
	route(s, operation(auth.SignedIn, "get-session", "GET /session", "Show who is signed in"), func(ctx context.Context, _ *none) (*reply[session], error) {
		return showSession(callerOf(ctx).Actor), nil
	})
	route(s, operation(auth.Anyone, "sign-in", "POST /session", "Sign in"), s.signIn)
	route(s, operation(auth.SignedIn, "sign-out", "DELETE /session", "Sign out"), func(ctx context.Context, _ *none) (*none, error) {
		return nil, s.endSessions(callerOf(ctx), "")
	})
	route(s, operation(auth.SignedIn, "change-password", "PUT /session/password", "Change your own password"), s.changePassword)
	route(s, creating(operation(auth.Anyone, "set-up", "POST /setup", "Create the first admin from the one-time link, and sign in")),
		func(ctx context.Context, in *struct{ Body setup }) (*reply[session], error) {
			grant, err := s.accounts.Setup(in.Body.Token, in.Body.Name, in.Body.Password)
			return s.admit(callerOf(ctx), grant, err)
		})
	route(s, creating(operation(auth.Administer, "create-setup-link", "POST /setup/link", "Make a new setup link, while there is no admin")),
		func(context.Context, *none) (*reply[setupLink], error) {
			path, err := s.SetupPath()
			return &reply[setupLink]{setupLink{path}}, err
		})
}

// SetupPath returns the path of a new one-time link that makes the first admin. It fails once there is one, and on a follower.
func (s *Server) SetupPath() (string, error) {
	if s.primary != nil {
		return "", errors.New("a follower has no admins")
	}
	secret, err := s.accounts.OfferSetup()
	return "/setup#" + secret, err // browsers send no fragment, so it stays out of access logs
}

// SignInPath creates an admin, and returns the path of a one-time link that signs in as them.
func (s *Server) SignInPath(name, password string) (string, error) {
	if _, err := s.accounts.Create(name, name, password, auth.Admin); err != nil {
		return "", err
	}
	return s.signInPath(name)
}

func (s *Server) signInPath(name string) (string, error) {
	secret, err := s.accounts.OfferSignIn(name)
	return "/sign-in#" + secret, err
}

func (s *Server) signIn(ctx context.Context, in *struct{ Body signIn }) (*reply[session], error) {
	who := callerOf(ctx)
	if in.Body.Token != "" {
		grant, err := s.accounts.Redeem(in.Body.Token)
		return s.admit(who, grant, err)
	}
	grant, err := s.accounts.SignIn(s.attempt(who.request, in.Body.Name, in.Body.Password))
	if errors.Is(err, auth.ErrWrongPassword) {
		// Not the name: people type passwords into that field.
		s.log.Warn().Stringer("address", s.clientAddr(who.request)).Msg("a sign-in failed")
	}
	return s.admit(who, grant, err)
}

func (s *Server) attempt(r *http.Request, name, password string) auth.Attempt {
	attempt := auth.Attempt{Name: name, Password: password, From: s.clientAddr(r)}
	if cookie, err := r.Cookie(ownCookie(r, deviceCookie)); err == nil {
		attempt.Device = cookie.Value
	}
	return attempt
}

func (s *Server) changePassword(ctx context.Context, in *struct{ Body passwordChange }) (*none, error) {
	who := callerOf(ctx)
	if who.Method != auth.ByPassword {
		return nil, answer.NewProblem(http.StatusConflict, "you did not sign in with a password, so there is none to change")
	}
	err := s.accounts.ChangePassword(s.attempt(who.request, who.Name, in.Body.CurrentPassword), in.Body.Password, who.session)
	if errors.Is(err, auth.ErrWrongPassword) { // a 401 would say that the session has ended
		return nil, policy.Invalid("current_password", "is wrong")
	}
	return nil, who.signInProblem(err)
}

// clientAddr follows the forwarding header as a check does, for an admin listener behind a proxy.
func (s *Server) clientAddr(r *http.Request) netip.Addr { return ClientAddr(r, s.policy.Current()) }

// ClientAddr is where a request comes from, as far as the policy's trusted proxies tell.
func ClientAddr(r *http.Request, p *policy.Policy) netip.Addr {
	peer := identity.Canonical(socket.Peer(r.RemoteAddr))
	return identity.ClientAddr(peer, strings.Join(r.Header.Values(p.Settings().ClientIPHeader), ","), p)
}

// admit answers an attempt to sign in.
func (s *Server) admit(who *caller, grant auth.Grant, err error) (*reply[session], error) {
	if err != nil {
		return nil, who.signInProblem(err)
	}
	s.startSession(who, grant.Actor, grant.Session, auth.SessionLife)
	who.setCookie(ownCookie(who.request, deviceCookie), grant.Device, deviceLife, http.SameSiteStrictMode)
	return showSession(grant.Actor), nil
}

func (c *caller) signInProblem(err error) error {
	if tooMany, ok := errors.AsType[*auth.TooManyError](err); ok {
		c.writer.Header().Set("Retry-After", strconv.FormatInt(tooMany.Seconds, 10))
		return answer.NewProblem(http.StatusTooManyRequests, err.Error())
	}
	if errors.Is(err, auth.ErrWrongPassword) || errors.Is(err, auth.ErrBadLink) || errors.Is(err, auth.ErrNoPasswords) {
		return answer.NewProblem(http.StatusUnauthorized, err.Error())
	}
	return err
}

// startSession gives the browser a session, in place of any that it had here.
func (s *Server) startSession(who *caller, signedIn auth.Actor, secret string, life time.Duration) {
	name := ownCookie(who.request, sessionCookie)
	who.setCookie(name, secret, life, http.SameSiteStrictMode)
	_ = s.endSessions(who, name) // they have ended, whether or not that is on disk
	s.log.Info().Str("admin", signedIn.Name).Str("method", string(signedIn.Method)).Stringer("address", s.clientAddr(who.request)).Msg("signed in")
}

// endSessions ends those of the browser's sessions that are ours, and deletes their cookies but for one that was just replaced.
func (s *Server) endSessions(who *caller, replaced string) (err error) {
	for _, cookie := range sessionCookies(who.request) {
		for _, keeper := range s.sessions {
			if _, ours := keeper.Session(cookie.Value); !ours {
				continue
			}
			if cookie.Name != replaced {
				who.deleteCookie(cookie.Name)
			}
			err = errors.Join(err, keeper.SignOut(cookie.Value))
		}
	}
	return err
}
