// Package descriptor reads the config files of envoyproxy/ratelimit, and matches Envoy's descriptors against them.
package descriptor

import (
	"bytes"
	"strings"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
)

// CheckDomain is the domain whose calls are ordinary checks. No file may define it.
const CheckDomain = "limiterd"

// Config is a set of domains. It never changes, and the zero Config has none.
type Config struct {
	domains map[string]*Domain
	// Warnings name what the files hold that has no effect.
	Warnings []string
}

// Domain is the tree of one file.
type Domain struct {
	name, file string
	root       node
	// OverrideName is the limit name of a limit that a call brings with it.
	OverrideName string
}

// Limit is the rate_limit of one descriptor in a file.
type Limit struct {
	// LimitName is the place in the tree, for metrics and breaches. It holds nothing that a call supplied.
	LimitName string
	// Name is what the file calls the limit, and Replaces lists such names.
	Name     string
	Replaces []string

	RequestsPerUnit          uint32
	Unit                     Unit
	Unlimited, Shadow, Quota bool
}

// Unit is the length of a window.
type Unit = rls.RateLimitResponse_RateLimit_Unit

// Seconds is the length of a unit, or 0 if it is not known.
func Seconds(unit Unit) int64 {
	const day = 24 * 3600
	switch unit {
	case rls.RateLimitResponse_RateLimit_SECOND:
		return 1
	case rls.RateLimitResponse_RateLimit_MINUTE:
		return 60
	case rls.RateLimitResponse_RateLimit_HOUR:
		return 3600
	case rls.RateLimitResponse_RateLimit_DAY:
		return day
	case rls.RateLimitResponse_RateLimit_WEEK:
		return 7 * day
	case rls.RateLimitResponse_RateLimit_MONTH:
		return 30 * day
	case rls.RateLimitResponse_RateLimit_YEAR:
		return 365 * day
	default:
		return 0
	}
}

// Entry is one key and value of a call's descriptor.
type Entry struct{ Key, Value string }

// node is one descriptor of a file. Its name is "key_value", or "key" if it has no value.
type node struct {
	name      string
	limit     *Limit
	children  map[string]*node
	wildcards []*node  // the children whose name has a *, in the file's order
	literals  [][]byte // the name, split at each *
	shared    bool     // all values that match the wildcard share one count
}

// Domain returns nil for a domain that no file defines.
func (c *Config) Domain(name string) *Domain { return c.domains[name] }

// Domains is the number of domains.
func (c *Config) Domains() int { return len(c.domains) }

// Match finds the limit of a descriptor, and appends to dst the key that it is counted under.
// The limit is nil unless the entries lead to a descriptor that has one.
func (d *Domain) Match(dst []byte, entries []Entry) ([]byte, *Limit) {
	at := &d.root
	dst = append(dst, d.name...)
	for _, entry := range entries {
		start := len(dst) + 1
		dst = appendEntry(dst, entry)
		next, shared := at.child(dst[start:], entry.Key)
		if next == nil {
			return dst, nil
		}
		if shared { // the pattern takes the value's place
			dst = dst[:len(dst)-len(entry.Value)]
			dst = append(dst, strings.TrimPrefix(next.name, string(dst[start:]))...)
		}
		at = next
	}
	return dst, at.limit
}

// AppendKey appends the key that a descriptor with a limit of its own is counted under.
func (d *Domain) AppendKey(dst []byte, entries []Entry) []byte {
	dst = append(dst, d.name...)
	for _, entry := range entries {
		dst = appendEntry(dst, entry)
	}
	return dst
}

func appendEntry(dst []byte, entry Entry) []byte {
	dst = append(append(dst, '_'), entry.Key...)
	return append(append(dst, '_'), entry.Value...)
}

// child tries the exact value, then the first wildcard that fits, then the key alone.
func (n *node) child(keyAndValue []byte, key string) (_ *node, shared bool) {
	if exact := n.children[string(keyAndValue)]; exact != nil {
		return exact, false
	}
	for _, wildcard := range n.wildcards {
		if wildcard.fits(keyAndValue) {
			return wildcard, wildcard.shared
		}
	}
	return n.children[key], false
}

func (n *node) fits(text []byte) bool {
	last := len(n.literals) - 1
	text, ok := bytes.CutPrefix(text, n.literals[0])
	if ok {
		text, ok = bytes.CutSuffix(text, n.literals[last])
	}
	for i := 1; ok && i < last; i++ {
		_, text, ok = bytes.Cut(text, n.literals[i])
	}
	return ok
}

func (n *node) add(child *node) {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	n.children[child.name] = child
	if strings.Contains(child.name, "*") {
		child.literals = bytes.Split([]byte(child.name), []byte("*"))
		n.wildcards = append(n.wildcards, child)
	}
}
