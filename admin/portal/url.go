package portal

import (
	"errors"
	"net/url"
	"strings"
)

// ParseURL checks the portal's public address. A path gains a last slash, since the page finds its files relative to it.
func ParseURL(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?# ") {
		return "", errors.New("must look like https://HOST or https://HOST/PATH, with no user, query or fragment")
	}
	if u.Path != "" && !strings.HasSuffix(u.Path, "/") {
		return u.String() + "/", nil
	}
	return u.String(), nil
}
