package usage

import (
	"net/netip"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage/internal/codec"
)

// Sighting says that a session, a publisher or a customer called from an address.
type Sighting struct {
	Address identity.ID // as SightingAddress returns it
	Caller  identity.ID
	Source  identity.Source
	Denied  bool
}

// SightingAddress returns what sightings are kept under: an IPv4 address, or an IPv6 /64.
func SightingAddress(addr netip.Addr) identity.ID { return identity.Address(addr, 64) }

// Append encodes the sighting. Encoded sightings may be joined in any order.
func (s *Sighting) Append(data []byte) []byte {
	data = codec.AppendInts(data, int64(s.Address.Kind), int64(s.Address.Hi|s.Address.Lo), int64(s.Source), codec.Bit(s.Denied))
	return codec.AppendBytes(codec.AppendInts(data, int64(s.Caller.Kind), int64(s.Caller.Lo)), s.Caller.Name)
}

// SightingsAt appends those of some encoded sightings that are at one address.
func SightingsAt(found []Sighting, address identity.ID, data []byte) ([]Sighting, error) {
	r := codec.Reader{Data: data}
	for r.More() {
		kind, number := identity.Kind(r.Int()), r.Uint()
		s := Sighting{Address: address, Source: identity.Source(r.Int()), Denied: r.Int() != 0}
		s.Caller.Kind, s.Caller.Lo = identity.Kind(r.Int()), r.Uint()
		name := r.Bytes()
		if s.Caller.Kind < identity.KindSession || s.Caller.Kind > identity.KindCustomer || s.Source >= identity.Sources {
			r.Fail()
		}
		if r.Err == nil && kind == address.Kind && number == address.Hi|address.Lo {
			s.Caller.Name = string(name)
			found = append(found, s)
		}
	}
	return found, r.Err
}
