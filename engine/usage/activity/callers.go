package activity

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/record"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// maxSightingBytes bounds one part of an hour's sightings, however many nodes add to it or restart.
const maxSightingBytes = 256 << 10

func addSightings(tx *tables.Tx, parts []usage.HourPart) error {
	for _, p := range parts {
		key := tables.TimeKey(p.Hour, p.Part)
		stored, err := tx.Get(sightingsTable, key)
		if err == nil && len(stored) < maxSightingBytes {
			err = tx.Put(sightingsTable, key, slices.Concat(stored, p.Encoded))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Caller is one of the callers at an address.
type Caller struct {
	Identity identity.ID
	Source   identity.Source
	// LastSeen is the last day on which it called from the address. It is 0 for a caller that follows from the address
	// itself, since those are not recorded.
	LastSeen usage.Day
	// Denials is the sum of its breaches that were not shadow ones, from any address.
	Denials    int64
	LastDenied time.Time
}

// CallersAt lists the callers at an IPv4 address or in an IPv6 /64 within anonymous_retention_days, most denied first.
// They are the sessions, publishers and customers seen there, whom a bare request from it counts as, and the address
// and its site if they were denied.
func (l *Log) CallersAt(now time.Time, addr netip.Addr) (bare identity.ID, callers []Caller, err error) {
	p, since := l.policy(), l.anonymousSince(now)
	seen, err := l.seenAt(usage.SightingAddress(addr), usage.HourOf(since))
	if err != nil {
		return bare, nil, err
	}
	var direct identity.Caller
	(&identity.Chain{Directory: p}).Identify(now, &identity.Evidence{Peer: addr}, &direct)
	for _, c := range []Caller{
		{Identity: direct.ID, Source: direct.Source},
		{Identity: identity.Address(addr, p.IPv6Prefix()), Source: identity.IP},
		{Identity: identity.SiteOf(addr), Source: identity.IP},
	} {
		if name := c.Identity.String(); seen[name] == nil {
			seen[name] = &c
		}
	}
	filter := BreachFilter{From: since}
	for _, c := range seen {
		filter.Identities = append(filter.Identities, c.Identity)
	}
	err = l.scanBreaches(filter, math.MaxInt, func(b *rawBreach) {
		if c := seen[string(b.identity)]; !b.shadow {
			if c.Denials += b.count; b.time().After(c.LastDenied) {
				c.LastDenied = b.time()
			}
		}
	})
	for _, c := range seen {
		if c.Identity == direct.ID || c.LastSeen != 0 || c.Denials > 0 {
			callers = append(callers, *c)
		}
	}
	slices.SortFunc(callers, func(a, b Caller) int {
		return cmp.Or(cmp.Compare(b.Denials, a.Denials), cmp.Compare(a.Identity.Kind, b.Identity.Kind), cmp.Compare(b.LastSeen, a.LastSeen),
			strings.Compare(a.Identity.String(), b.Identity.String()))
	})
	return direct.ID, callers, err
}

// seenAt returns the callers that were sighted at an address, by the text of their identity.
func (l *Log) seenAt(address identity.ID, since usage.Hour) (map[string]*Caller, error) {
	seen, part := map[string]*Caller{}, usage.PartOf(&address)
	return seen, l.db.ViewLive(func(tx *tables.Tx, unstored *record.Unstored) error {
		parts := unstored.Sightings(part)
		hours, err := tables.PeriodsIn(tx, sightingsTable, since, usage.EndOfTime)
		for i := 0; i < len(hours) && err == nil; i++ {
			stored := usage.HourPart{Hour: hours[i]}
			stored.Encoded, err = tx.Get(sightingsTable, tables.TimeKey(hours[i], part))
			parts = append(parts, stored)
		}
		var sightings []usage.Sighting
		for i := 0; i < len(parts) && err == nil; i++ {
			sightings, err = usage.SightingsAt(sightings[:0], address, parts[i].Encoded)
			for _, s := range sightings {
				name, day := s.Caller.String(), usage.DayOf(parts[i].Hour.Time())
				if seen[name] == nil || seen[name].LastSeen < day {
					seen[name] = &Caller{Identity: s.Caller, Source: s.Source, LastSeen: day}
				}
			}
		}
		return err
	})
}
