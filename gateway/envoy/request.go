package envoy

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/limiterd/limiterd/gateway"
	"github.com/limiterd/limiterd/gateway/envoy/descriptor"
)

// Limits on one call. How many descriptors and entries it has is set by Envoy's config, and not by an end user.
const (
	maxDescriptors = 1024
	maxEntries     = 8192
)

var errNotProtobuf = errors.New("the message is not a RateLimitRequest")

// request is a RateLimitRequest. Its strings share memory with the message.
//
// The generated decoder is not used because it refuses a string that is not UTF-8. An end user can put one in a header,
// and Envoy lets a request through when its call fails.
type request struct {
	domain      string
	hits        uint32
	descriptors []requestDescriptor
	entries     []descriptor.Entry // of all descriptors, in order
	err         error
}

type requestDescriptor struct {
	firstEntry, endEntry int

	hits              uint64
	hasHits, negative bool

	// A descriptor may bring its own limit.
	hasLimit        bool
	requestsPerUnit uint32
	unit            descriptor.Unit
	unitMultiplier  uint32
}

func (r *request) entriesOf(d *requestDescriptor) []descriptor.Entry {
	return r.entries[d.firstEntry:d.endEntry]
}

func (r *request) decode(content []byte) error {
	*r = request{descriptors: r.descriptors[:0], entries: r.entries[:0]}
	for m := (message{rest: content, err: &r.err}); m.next(); {
		switch {
		case m.isBytes(1):
			r.domain = gateway.View(m.bytes)
		case m.isBytes(2) && len(r.descriptors) == maxDescriptors:
			return fmt.Errorf("a call may have at most %d descriptors", maxDescriptors)
		case m.isBytes(2):
			r.decodeDescriptor(m.nested())
		case m.isNumber(3):
			r.hits = uint32(m.number)
		}
	}
	return r.err
}

func (r *request) decodeDescriptor(m message) {
	d := requestDescriptor{firstEntry: len(r.entries)}
	for m.next() {
		switch {
		case m.isBytes(1) && len(r.entries) == maxEntries:
			*m.err = fmt.Errorf("a call may have at most %d entries", maxEntries)
		case m.isBytes(1):
			r.entries = append(r.entries, decodeEntry(m.nested()))
		case m.isBytes(2):
			d.decodeLimit(m.nested())
		case m.isBytes(3):
			d.hasHits, d.hits = true, decodeWrapper(m.nested(), d.hits)
		case m.isNumber(4):
			d.negative = m.number != 0
		}
	}
	d.endEntry = len(r.entries)
	r.descriptors = append(r.descriptors, d)
}

func decodeEntry(m message) (entry descriptor.Entry) {
	for m.next() {
		switch {
		case m.isBytes(1):
			entry.Key = gateway.View(m.bytes)
		case m.isBytes(2):
			entry.Value = gateway.View(m.bytes)
		}
	}
	return entry
}

func (d *requestDescriptor) decodeLimit(m message) {
	for d.hasLimit = true; m.next(); {
		switch {
		case m.isNumber(1):
			d.requestsPerUnit = uint32(m.number)
		case m.isNumber(2):
			d.unit = descriptor.Unit(m.number)
		case m.isBytes(3):
			d.unitMultiplier = uint32(decodeWrapper(m.nested(), uint64(d.unitMultiplier)))
		}
	}
}

// decodeWrapper reads a UInt32Value or a UInt64Value over an earlier value.
func decodeWrapper(m message, value uint64) uint64 {
	for m.next() {
		if m.isNumber(1) {
			value = m.number
		}
	}
	return value
}

// message steps through the fields of a protobuf message. It shares its error with the messages inside it.
type message struct {
	rest []byte
	err  *error

	field  protowire.Number
	kind   protowire.Type
	number uint64
	bytes  []byte
}

func (m *message) next() bool {
	if len(m.rest) == 0 || *m.err != nil {
		return false
	}
	var n int
	if m.field, m.kind, n = protowire.ConsumeTag(m.rest); n >= 0 {
		switch m.rest = m.rest[n:]; m.kind {
		case protowire.VarintType:
			m.number, n = protowire.ConsumeVarint(m.rest)
		case protowire.BytesType:
			m.bytes, n = protowire.ConsumeBytes(m.rest)
		default:
			n = protowire.ConsumeFieldValue(m.field, m.kind, m.rest)
		}
	}
	if n < 0 {
		*m.err = errNotProtobuf
		return false
	}
	m.rest = m.rest[n:]
	return true
}

func (m *message) isBytes(field protowire.Number) bool {
	return m.field == field && m.kind == protowire.BytesType
}

func (m *message) isNumber(field protowire.Number) bool {
	return m.field == field && m.kind == protowire.VarintType
}

func (m *message) nested() message { return message{rest: m.bytes, err: m.err} }
