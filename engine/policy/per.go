package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// PerKind says where a part of a limit's key comes from.
type PerKind string

// The last three take a name, as in "key:account".
const (
	PerCaller PerKind = "caller"
	PerIP     PerKind = "ip"
	PerAll    PerKind = "all"
	PerKey    PerKind = "key"
	PerHeader PerKind = "header"
	PerParam  PerKind = "param"
)

const maxPerParts = 8

// PerPart is one entry of a limit's per. A header's name is in lower case.
type PerPart struct {
	Kind PerKind
	Name string
}

// PerParts returns what a valid limit counts by. It is never empty.
func (l *Limit) PerParts() []PerPart {
	if len(l.Per) == 0 {
		return []PerPart{{Kind: PerCaller}}
	}
	parts := make([]PerPart, len(l.Per))
	for i, text := range l.Per {
		parts[i] = parsePerPart(text)
	}
	return parts
}

func parsePerPart(text string) PerPart {
	kind, name, _ := strings.Cut(text, ":")
	if PerKind(kind) == PerHeader {
		name = strings.ToLower(name)
	}
	return PerPart{PerKind(kind), name}
}

// per checks the per of a rule's limit, whose path has the given params.
func (v *validation) per(field string, per, params []string) []string {
	if len(per) == 0 {
		return nil
	}
	if len(per) > maxPerParts {
		v.fail(field, "must have at most %d entries", maxPerParts)
		return nil
	}
	return v.list(field, per, func(text string) (string, error) {
		switch part := parsePerPart(text); {
		case text == string(PerAll) && len(per) > 1:
			return "", errors.New("all is one count for every request, so it stands alone")
		case text == string(PerAll), text == string(PerCaller), text == string(PerIP):
		case part.Kind == PerKey:
			if part.Name == "" || len(part.Name) > 128 || strings.ContainsFunc(part.Name, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
				return "", errors.New("must name a key in up to 128 bytes with no spaces, as in key:account")
			}
		case part.Kind == PerHeader:
			if !isHTTPToken(part.Name) {
				return "", errors.New("must name a header, as in header:X-Tenant")
			}
		case part.Kind == PerParam:
			if !slices.Contains(params, part.Name) {
				return "", fmt.Errorf("the rule's path has no segment {%.64s}", part.Name)
			}
		default:
			return "", fmt.Errorf("%.40q is none of caller, ip, all, key:NAME, header:NAME and param:NAME", text)
		}
		return text, nil
	})
}
