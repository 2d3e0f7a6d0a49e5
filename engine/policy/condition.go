package policy

import (
	"fmt"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/limiterd/limiterd/engine/identity"
)

// The kinds of caller that a rule can name.
const (
	CallerAnonymous = "anonymous"
	CallerPublisher = "publisher"
	CallerCustomer  = "customer"
)

const (
	maxRuleHeaders = 32
	maxHeaderValue = 1024
)

var paramSegment = regexp.MustCompile(`^\{([A-Za-z0-9_-]{1,64})\}$`)

// ParamName returns the name in a path segment of the form {name}.
func ParamName(segment string) (string, bool) {
	if parts := paramSegment.FindStringSubmatch(segment); parts != nil {
		return parts[1], true
	}
	return "", false
}

func (v *validation) host(host string) string {
	host = strings.TrimRight(strings.ToLower(strings.TrimSpace(host)), ".")
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return host
	}
	switch {
	case len(host) > 253 || strings.ContainsFunc(host, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("-_.*", r) }):
		v.fail("host", "must be one host name in ASCII, such as api.example.com or *.example.com, with no scheme or port")
	case strings.Contains(host, "**"):
		v.fail("host", "takes no **; a * stands for any text within one label")
	case host == "*":
		v.fail("host", "a * stands for one label only; to match every host, give none")
	}
	return host
}

// path returns a rule's path in canonical form, and the names of its params.
func (v *validation) path(p string) (clean string, params []string) {
	v.text("path", p, 2000)
	switch {
	case p == "":
		return "", nil
	case p[0] != '/':
		v.fail("path", "must start with /")
	case strings.ContainsFunc(p, unicode.IsSpace):
		v.fail("path", "must have no spaces; write one as %%20")
	case strings.ContainsAny(p, "?#"):
		v.fail("path", "must have no query or fragment, since matching ignores them")
	case strings.Contains(p, "**"):
		v.fail("path", "takes no **; a * stands for any text within one segment, and /api already matches everything under /api/")
	}
	clean = path.Clean(p)
	for segment := range strings.SplitSeq(clean, "/") {
		switch name, isParam := ParamName(segment); {
		case isParam && slices.Contains(params, name):
			v.fail("path", "has {%s} twice", name)
		case isParam:
			params = append(params, name)
		case strings.ContainsAny(segment, "{}"):
			v.fail("path", "%.80q must be a whole segment of the form {name}, with letters, digits, - and _; write a brace itself as %%7B or %%7D", segment)
		}
	}
	return clean, params
}

func (v *validation) headers(headers map[string]string) map[string]string {
	checked, spellings := map[string]string{}, map[string]string{}
	if len(headers) > maxRuleHeaders {
		v.fail("headers", "must have at most %d entries", maxRuleHeaders)
		return checked
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		field, lower := member("headers", name), strings.ToLower(name)
		switch {
		case !isHTTPToken(name) || strings.Contains(name, "*"):
			v.fail(field, "must be the name of a header, with no spaces, colon or wildcard")
		case spellings[lower] != "":
			v.fail(field, "repeats %s, since the names of headers ignore case", spellings[lower])
		case strings.ContainsAny(headers[name], "\r\n"):
			v.fail(field, "must be one line")
		case strings.TrimSpace(headers[name]) == "":
			v.fail(field, "needs a value; * matches any")
		}
		v.text(field, headers[name], maxHeaderValue)
		checked[name], spellings[lower] = strings.TrimSpace(headers[name]), name
	}
	return checked
}

func canonicalMethod(method string) (string, error) {
	if !isHTTPToken(method) || method == "*" {
		return "", fmt.Errorf("%.40q is not an HTTP method; to match every method, list none", method)
	}
	return strings.ToUpper(method), nil
}

func (d *Draft) canonicalIdentity(s string) (string, error) {
	id, err := identity.Parse(s)
	if err != nil {
		return "", err
	}
	if id.Kind == identity.KindCustomer && !d.knowsCustomer(id.Name) {
		return "", &NotFoundError{KindCustomer, id.Name}
	}
	return id.String(), nil
}

func (d *Draft) knownTier(id string) (string, error) {
	if _, ok := d.Tier(id); !ok {
		return "", &NotFoundError{KindTier, id}
	}
	return id, nil
}
