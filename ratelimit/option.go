package ratelimit

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/limiterd/limiterd/gateway/answer"
)

// Option changes the Middleware of a Limiter or of a Client.
type Option func(*middlewareOptions)

// ClientOption is an Option, or a setting that only a Client has.
type ClientOption interface {
	apply(*Client)
}

func (o Option) apply(c *Client) { o(&c.middlewareOptions) }

type clientOption func(*Client)

func (o clientOption) apply(c *Client) { o(c) }

// WithUserFunc finds the user, in place of [UserID], for apps with a context key of their own.
// It returns "" for no user.
func WithUserFunc(user func(*http.Request) string) Option {
	return func(o *middlewareOptions) { o.user = user }
}

// Page is the 429 that a denied browser gets.
type Page = answer.Page

// ParsePage reads an html/template for [WithPage], and tries it on each kind of denial.
func ParsePage(text string) (*Page, error) { return answer.ParsePage(text) }

// WithPage shows denied browsers a page from [ParsePage] in place of the built-in one.
func WithPage(page *Page) Option {
	return func(o *middlewareOptions) { o.page = page }
}

// WithCheckToken sends the daemon's LIMITERD_CHECK_TOKEN.
func WithCheckToken(token string) ClientOption {
	return clientOption(func(c *Client) { c.daemon.token = token })
}

// WithTimeout is the longest that a check or a settle takes, in place of 250 ms.
func WithTimeout(timeout time.Duration) ClientOption {
	return clientOption(func(c *Client) { c.checks.timeout, c.settles.timeout = timeout, timeout })
}

// FailClosed stops traffic while the daemon does not answer: Check returns [ErrUnavailable], and Middleware a 503.
func FailClosed() ClientOption {
	return clientOption(func(c *Client) { c.failClosed = true })
}

// WithLogger hears when the daemon stops answering and when it is back, in place of [slog.Default].
func WithLogger(logger *slog.Logger) ClientOption {
	return clientOption(func(c *Client) { c.logger = logger })
}

// WithClientIPHeader names the header that Middleware sends as ForwardedFor, in place of the daemon's client_ip_header.
func WithClientIPHeader(name string) ClientOption {
	return clientOption(func(c *Client) { c.clientIPHeader = name })
}

// WithSessionCookie names the cookie that Middleware sends as Session, in place of the daemon's session_cookie.
func WithSessionCookie(name string) ClientOption {
	return clientOption(func(c *Client) { c.sessionCookie = name })
}

// WithRequestFunc lets the app change each check that Middleware is about to send: to set a Cost, say, a Tier or
// Keys.
func WithRequestFunc(amend func(*http.Request, *Request)) ClientOption {
	return clientOption(func(c *Client) { c.amend = amend })
}
