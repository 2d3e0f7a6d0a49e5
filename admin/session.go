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
	"github.com/limiterd/limiterd/gateway/answer"
)

const (
	sessionCookie = "limiterd_session"
	deviceCookie  = "limiterd_device"
	deviceLife    = 365 * 24 * time.Hour
)

// session is who is signed in.
type session struct {
	Name string    `json:"name"`
	Role auth.Role `json:"role" enum:"admin,viewer"`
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
		return &reply[session]{session{actor(ctx), callerOf(ctx).Role}}, nil
	})
	route(s, operation(auth.Anyone, "sign-in", "POST /session", "Sign in"), s.signIn)
	route(s, operation(auth.SignedIn, "sign-out", "DELETE /session", "Sign out"), func(ctx context.Context, _ *none) (*none, error) {
		who := callerOf(ctx)
		who.setCookie(sessionCookie, "", -time.Second)
		return nil, s.accounts.SignOut(who.session)
	})
	route(s, creating(operation(auth.Anyone, "set-up", "POST /setup", "Create the first admin from the one-time link, and sign in")),
		func(ctx context.Context, in *struct{ Body setup }) (*reply[session], error) {
			return callerOf(ctx).admit(s.accounts.Setup(in.Body.Token, in.Body.Name, in.Body.Password))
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
	return "/sign-in#" + s.accounts.OfferSignIn(name), nil
}

func (s *Server) signIn(ctx context.Context, in *struct{ Body signIn }) (*reply[session], error) {
	who := callerOf(ctx)
	if in.Body.Token != "" {
		return who.admit(s.accounts.Redeem(in.Body.Token))
	}
	attempt := auth.Attempt{Name: in.Body.Name, Password: in.Body.Password, From: s.clientAddr(who.request)}
	if cookie, err := who.request.Cookie(deviceCookie); err == nil {
		attempt.Device = cookie.Value
	}
	grant, err := s.accounts.SignIn(attempt)
	if err == nil {
		s.log.Info().Str("admin", grant.Name).Stringer("address", attempt.From).Msg("signed in")
	} else if errors.Is(err, auth.ErrWrongPassword) {
		// Not the name: people type passwords into that field.
		s.log.Warn().Stringer("address", attempt.From).Msg("a sign-in failed")
	}
	return who.admit(grant, err)
}

// clientAddr follows the forwarding header as a check does, for an admin listener behind a proxy.
func (s *Server) clientAddr(r *http.Request) netip.Addr {
	peer, ok := identity.ParseAddr(r.RemoteAddr)
	if !ok {
		peer = netip.IPv6Loopback() // a Unix socket
	}
	p := s.policy.Current()
	return identity.ClientAddr(peer, strings.Join(r.Header.Values(p.Settings().ClientIPHeader), ","), p)
}

// admit answers an attempt to sign in.
func (c *caller) admit(grant auth.Grant, err error) (*reply[session], error) {
	if tooMany, ok := errors.AsType[*auth.TooManyError](err); ok {
		c.writer.Header().Set("Retry-After", strconv.FormatInt(tooMany.Seconds, 10))
		return nil, answer.NewProblem(http.StatusTooManyRequests, err.Error())
	}
	if errors.Is(err, auth.ErrWrongPassword) || errors.Is(err, auth.ErrBadTicket) {
		return nil, answer.NewProblem(http.StatusUnauthorized, err.Error())
	}
	if err != nil {
		return nil, err
	}
	c.setCookie(sessionCookie, grant.Session, auth.SessionLife)
	c.setCookie(deviceCookie, grant.Device, deviceLife)
	return &reply[session]{session{grant.Name, grant.Role}}, nil
}

func (c *caller) setCookie(name, value string, life time.Duration) {
	// Behind a proxy that ends TLS, the browser's Origin still says https.
	r := c.request
	secure := r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:") || r.Header.Get("X-Forwarded-Proto") == "https"
	http.SetCookie(c.writer, &http.Cookie{
		Name: name, Value: value, Path: apiPrefix, MaxAge: int(life.Seconds()), HttpOnly: true, Secure: secure, SameSite: http.SameSiteStrictMode,
	})
}
