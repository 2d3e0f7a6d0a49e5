package haproxy

import (
	"encoding/binary"
	"net/netip"

	"github.com/dropmorepackets/haproxy-go/pkg/encoding"

	"github.com/limiterd/limiterd/gateway"
)

// The numbers of SPOP 2.0, as HAProxy's doc/SPOE.txt gives them.
const (
	frameHello           = 1
	frameDisconnect      = 2
	frameNotify          = 3
	frameAgentHello      = 101
	frameAgentDisconnect = 102
	frameAck             = 103

	flagFinal = 1

	typeNull   = 0
	typeBool   = 1
	typeInt32  = 2
	typeUint32 = 3
	typeInt64  = 4
	typeUint64 = 5
	typeIPv4   = 6
	typeIPv6   = 7
	typeString = 8
	typeBinary = 9

	actionSetVariable = 1
	scopeTransaction  = 2

	// lengthBytes is the size of the length before each frame.
	lengthBytes = 4
)

// frame is one frame from HAProxy. Its payload shares memory with the connection's buffer.
type frame struct {
	kind       byte
	final      bool
	stream, id uint64
	payload    []byte
}

func parseFrame(content []byte) (f frame, ok bool) {
	s := scanner{rest: content}
	f.kind = s.byte()
	if flags := s.take(4); flags != nil {
		f.final = binary.BigEndian.Uint32(flags)&flagFinal != 0
	}
	f.stream, f.id = s.varint(), s.varint()
	f.payload = s.rest
	return f, !s.failed
}

// scanner reads SPOP's data types. Past the end, or after anything malformed, it gives zero values and is failed.
type scanner struct {
	rest   []byte
	failed bool
}

// value is a typed value. Only the field of its type is set.
type value struct {
	number uint64 // also a boolean
	bytes  []byte // a string, or binary data
	addr   netip.Addr
}

func (v value) text() string { return gateway.View(v.bytes) }

func (s *scanner) more() bool { return len(s.rest) > 0 }

func (s *scanner) fail() { s.rest, s.failed = nil, true }

func (s *scanner) take(n uint64) []byte {
	if n > uint64(len(s.rest)) {
		s.fail()
		return nil
	}
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken
}

func (s *scanner) byte() byte {
	if b := s.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (s *scanner) varint() uint64 {
	n, size, err := encoding.Varint(s.rest)
	if err != nil {
		s.fail()
		return 0
	}
	s.rest = s.rest[size:]
	return n
}

func (s *scanner) text() string { return gateway.View(s.take(s.varint())) }

func (s *scanner) value() (v value) {
	switch tag := s.byte(); tag & 0x0f {
	case typeNull:
	case typeBool:
		v.number = uint64(tag >> 4 & 1)
	case typeInt32, typeUint32, typeInt64, typeUint64:
		v.number = s.varint()
	case typeIPv4:
		v.addr, _ = netip.AddrFromSlice(s.take(4))
	case typeIPv6:
		v.addr, _ = netip.AddrFromSlice(s.take(16))
	case typeString, typeBinary:
		v.bytes = s.take(s.varint())
	default:
		s.fail()
	}
	return v
}

// writer gathers frames for HAProxy, so that many can be sent at once.
type writer struct {
	content []byte
	start   int // of the frame that is being written
}

func (w *writer) begin(kind byte, stream, id uint64) {
	w.start = len(w.content)
	w.content = append(w.content, 0, 0, 0, 0, kind, 0, 0, 0, flagFinal)
	w.varint(stream)
	w.varint(id)
}

// frameSize is the size so far of the frame that is being written.
func (w *writer) frameSize() int { return len(w.content) - w.start - lengthBytes }

func (w *writer) end() { binary.BigEndian.PutUint32(w.content[w.start:], uint32(w.frameSize())) }

func (w *writer) varint(n uint64) {
	var buffer [10]byte
	size, _ := encoding.PutVarint(buffer[:], n) // any number fits
	w.content = append(w.content, buffer[:size]...)
}

func (w *writer) text(text string) {
	w.varint(uint64(len(text)))
	w.content = append(w.content, text...)
}

func (w *writer) namedText(name, text string) {
	w.text(name)
	w.content = append(w.content, typeString)
	w.text(text)
}

func (w *writer) namedNumber(name string, kind byte, n uint64) {
	w.text(name)
	w.content = append(w.content, kind)
	w.varint(n)
}

// setText and setNumber set a variable of the request's transaction.
func (w *writer) setText(name, text string) {
	w.content = append(w.content, actionSetVariable, 3, scopeTransaction)
	w.namedText(name, text)
}

func (w *writer) setNumber(name string, n int64) {
	w.content = append(w.content, actionSetVariable, 3, scopeTransaction)
	w.namedNumber(name, typeInt64, uint64(n))
}
