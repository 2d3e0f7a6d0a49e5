package engine

import (
	"encoding/binary"
	"unsafe"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
)

// receipt is what a ticket says of its request, which is all that any node needs to settle it. So a store has only
// to remember that the ticket is not settled yet.
//
// Its encoding is a stored format, since tickets outlive an upgrade: receiptVersion, the issuer in four bytes, then
// the other fields in order, as varints, and then the charges.
type receipt struct {
	id             counter.TicketID
	wall, cost     int64
	group          uint16
	exempt         bool
	source         identity.Source
	identity, site identity.ID
	origin         identity.Origin
	tier           string
}

const (
	receiptVersion = 1
	receiptHeader  = 5 // the version and the issuer
)

// receiptCharge is one limit that a request used. Its numbers are those of the policy at the time of settling.
type receiptCharge struct {
	owner  owner
	state  uint64
	at     int64
	kind   counter.Kind
	pinned bool
}

// The flags of a charge, above its kind.
const (
	kindMask      = 1<<4 - 1
	pinnedFlag    = 1 << 4
	sameOwnerFlag = 1 << 5 // as the charge before it
)

// append writes the receipt, with those charges of an allowed request that settling can change.
func (r *receipt) append(dst []byte, charges []counter.Charge) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, receiptVersion), r.id.Issuer)
	dst = appendNumbers(dst, r.id.Serial, uint64(r.wall), uint64(r.cost), uint64(r.group), flag(r.exempt, 1), uint64(r.source))
	dst = appendID(appendID(dst, &r.identity), &r.site)
	dst = appendText(appendText(appendNumbers(dst, uint64(r.origin.Kind)), r.origin.ID), r.tier)
	var last counter.Key
	for i := range charges {
		c := &charges[i]
		if l := c.Limit; c.Dormant || !c.Spends() || l.Kind == counter.Valve || l.PerRequest && l.Kind != counter.Concurrency {
			continue
		}
		sameOwner := c.Key == last && last != counter.Key{}
		dst = appendNumbers(dst, uint64(c.Limit.Kind)|flag(c.Limit.Pinned, pinnedFlag)|flag(sameOwner, sameOwnerFlag), c.Limit.State)
		if last = c.Key; !sameOwner {
			dst = appendNumbers(appendKey(dst, c.Key), uint64(c.Group))
		}
		if c.Limit.Kind == counter.Window {
			dst = appendNumbers(dst, uint64(c.At))
		}
	}
	return dst
}

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, number := range numbers {
		dst = binary.AppendUvarint(dst, number)
	}
	return dst
}

func appendKey(dst []byte, key counter.Key) []byte {
	return appendNumbers(dst, key.Hi, key.Lo, uint64(key.Tag))
}

func appendID(dst []byte, id *identity.ID) []byte {
	return appendText(appendNumbers(dst, uint64(id.Kind), uint64(id.Bits), id.Hi, id.Lo), id.Name)
}

func flag(set bool, value uint64) uint64 {
	if set {
		return value
	}
	return 0
}

// receiptReader reads a receipt and then its charges. Their strings share memory with its input.
type receiptReader struct {
	rest      []byte
	malformed bool
}

func (in *receiptReader) receipt() (r receipt) {
	if in.malformed = len(in.rest) < receiptHeader || in.rest[0] != receiptVersion; in.malformed {
		return r
	}
	r.id.Issuer, in.rest = binary.BigEndian.Uint32(in.rest[1:]), in.rest[receiptHeader:]
	r.id.Serial, r.wall, r.cost, r.group = in.number(), int64(in.number()), int64(in.number()), uint16(in.number())
	r.exempt, r.source = in.number() != 0, identity.Source(in.number())
	r.identity, r.site = in.id(), in.id()
	r.origin, r.tier = identity.Origin{Kind: identity.OriginKind(in.number()), ID: in.text()}, in.text()
	return r
}

// charge reads the next charge over the one before it, and says whether there was one.
func (in *receiptReader) charge(c *receiptCharge) bool {
	if len(in.rest) == 0 {
		return false
	}
	flags := in.number()
	c.kind, c.pinned, c.state, c.at = counter.Kind(flags&kindMask), flags&pinnedFlag != 0, in.number(), 0
	if flags&sameOwnerFlag == 0 {
		c.owner = owner{key: counter.Key{Hi: in.number(), Lo: in.number(), Tag: uint16(in.number())}, group: uint16(in.number())}
	}
	if c.kind == counter.Window {
		c.at = int64(in.number())
	}
	return !in.malformed
}

func (in *receiptReader) number() uint64 {
	number, size := binary.Uvarint(in.rest)
	if size <= 0 {
		in.rest, in.malformed = nil, true
		return 0
	}
	in.rest = in.rest[size:]
	return number
}

func (in *receiptReader) text() string {
	size := in.number()
	if size > uint64(len(in.rest)) {
		in.rest, in.malformed = nil, true
		return ""
	}
	text := asString(in.rest[:size])
	in.rest = in.rest[size:]
	return text
}

func (in *receiptReader) id() identity.ID {
	return identity.ID{Kind: identity.Kind(in.number()), Bits: uint8(in.number()), Hi: in.number(), Lo: in.number(), Name: in.text()}
}

// asString and asBytes convert without a copy.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
func asBytes(s string) []byte  { return unsafe.Slice(unsafe.StringData(s), len(s)) }
