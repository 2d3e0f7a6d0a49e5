package admin

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Each cookie's name starts with one of these.
const (
	sessionCookie = "limiterd_session"
	deviceCookie  = "limiterd_device"
	flowCookie    = "limiterd_sso"
)

// origin is the scheme and host that the browser used. Behind a proxy that ends TLS, its own headers still say https.
func origin(r *http.Request) *url.URL {
	secure := r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" ||
		strings.HasPrefix(r.Header.Get("Origin"), "https:") || strings.HasPrefix(r.Referer(), "https://"+r.Host+"/")
	if secure {
		return &url.URL{Scheme: "https", Host: r.Host}
	}
	return &url.URL{Scheme: "http", Host: r.Host}
}

// ownCookie names a cookie for the browser's host and port. Browsers share cookies among a host's ports, so with
// one name, two limiterds there would sign each other out.
func ownCookie(r *http.Request, prefix string) string {
	host := r.Host
	if page, err := url.Parse(r.Header.Get("Origin")); err == nil && page.Host != "" {
		host = page.Host // a proxy may have dropped the port
	}
	sum := sha256.Sum256([]byte(host))
	return fmt.Sprintf("%s_%x", prefix, sum[:4])
}

// sessionCookies may include those of another limiterd on the same host.
func sessionCookies(r *http.Request) (found []*http.Cookie) {
	for _, cookie := range r.Cookies() {
		if strings.HasPrefix(cookie.Name, sessionCookie) {
			found = append(found, cookie)
		}
	}
	return found
}

func (c *caller) setCookie(name, value string, life time.Duration, sameSite http.SameSite) {
	http.SetCookie(c.writer, &http.Cookie{
		Name: name, Value: value, Path: apiPrefix, MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: origin(c.request).Scheme == "https", SameSite: sameSite,
	})
}

func (c *caller) deleteCookie(name string) {
	c.setCookie(name, "", -time.Second, http.SameSiteStrictMode)
}
