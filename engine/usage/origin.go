package usage

import (
	"cmp"
	"slices"
	"strings"
)

// OriginKind says how requests came to count as a customer's. Its values are part of the stored format.
type OriginKind uint8

// The kinds of origin.
const (
	OriginBinding OriginKind = iota
	OriginToken
	OriginIngest
	OriginOther
)

func (k OriginKind) String() string {
	return [...]string{"binding", "token", "ingest", "other"}[min(k, OriginOther)]
}

// MaxOrigins is how many bindings and tokens are kept for one customer and day.
const MaxOrigins = 1000

// OriginCount is what one binding, token or source of logs added to a customer's samples on one day.
type OriginCount struct {
	Day              Day
	Kind             OriginKind
	ID               string
	Requests, Denied int64
}

// ByOrigin orders counts by day, kind and id.
func ByOrigin(a, b OriginCount) int {
	return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Kind, b.Kind), strings.Compare(a.ID, b.ID))
}

// CombineOrigins sorts counts, in place, and adds up those of one day and origin. Of each day's bindings and tokens
// it keeps the MaxOrigins busiest.
func CombineOrigins(counts []OriginCount) []OriginCount {
	slices.SortFunc(counts, ByOrigin)
	combined := counts[:0]
	for _, c := range counts {
		if last := len(combined) - 1; last >= 0 && ByOrigin(combined[last], c) == 0 {
			combined[last].Requests += c.Requests
			combined[last].Denied += c.Denied
		} else {
			combined = append(combined, c)
		}
	}
	if len(combined) <= MaxOrigins {
		return combined
	}
	slices.SortStableFunc(combined, func(a, b OriginCount) int { return cmp.Compare(b.Requests, a.Requests) })
	seen := map[Day]int{}
	combined = slices.DeleteFunc(combined, func(c OriginCount) bool {
		if c.Kind == OriginIngest {
			return false
		}
		seen[c.Day]++
		return seen[c.Day] > MaxOrigins
	})
	slices.SortFunc(combined, ByOrigin)
	return combined
}
