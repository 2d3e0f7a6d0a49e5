package admin

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
)

type callersAtAddress struct {
	Address  string       `json:"address"`
	Identity string       `json:"identity" doc:"Whom a request from it counts as now, if it has no token and no session"`
	Items    []seenCaller `json:"items" nullable:"false" doc:"Most denied first"`
	Total    int          `json:"total"`
}

type seenCaller struct {
	Identity   string     `json:"identity"`
	Source     string     `json:"source" enum:"ACCESS_TOKEN,CIDR,SESSION,IP"`
	Site       bool       `json:"site" doc:"It is an IPv6 /48, which counts all the callers inside it"`
	Denials    int64      `json:"denials" doc:"Its denials within anonymous_retention_days, from any address"`
	LastDenied *time.Time `json:"last_denied" doc:"The time of its latest breach, or null"`
	LastSeen   *string    `json:"last_seen" doc:"The last UTC day on which it called from there; null for a caller that follows from the address itself"`
}

type callersQuery struct {
	Address string `query:"address" required:"true" maxLength:"100" doc:"An IPv4 address, or any address of an IPv6 /64"`
	Limit   int    `query:"limit" default:"100" minimum:"1" maximum:"10000" doc:"The most callers to list"`
}

func (s *Server) listCallers(_ context.Context, in *callersQuery) (*reply[callersAtAddress], error) {
	addr, err := parsePastedAddress(in.Address)
	if err != nil {
		return nil, err
	}
	bare, callers, err := s.activity.CallersAt(s.now(), addr)
	found := callersAtAddress{Address: addr.String(), Identity: bare.String(), Items: []seenCaller{}, Total: len(callers)}
	for _, c := range callers[:min(len(callers), in.Limit)] {
		shown := seenCaller{Identity: c.Identity.String(), Source: c.Source.String(), Site: s.isSite(c.Identity), Denials: c.Denials, LastDenied: timeOrNull(c.LastDenied)}
		if c.LastSeen != 0 {
			shown.LastSeen = new(c.LastSeen.String())
		}
		found.Items = append(found.Items, shown)
	}
	return &reply[callersAtAddress]{found}, err
}

// parsePastedAddress reads an address as people paste it: also with a port, in brackets, or as an identity.
func parsePastedAddress(text string) (netip.Addr, error) {
	bare := strings.TrimPrefix(strings.TrimSpace(text), "ip:")
	if addr, ok := identity.ParseAddr(bare); ok {
		return addr, nil
	}
	if id, err := identity.Parse("ip:" + bare); err == nil {
		return id.Prefix().Addr(), nil
	}
	return netip.Addr{}, badQuery("address", "%.80q is not an address such as 203.0.113.7 or 2001:db8::1", text)
}
