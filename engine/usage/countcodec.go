package usage

import (
	"encoding/binary"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage/internal/codec"
)

// An encoded count starts with its requests and these flags.
const (
	countHasDenied = 1 << iota
	countHasClass  // its kind, prefix length or source is not the previous count's
	countFlagBits  = iota
)

// EncodeCounts writes counts that are sorted by identity. An IPv4 address takes about 4 bytes.
func EncodeCounts(counts []Count) []byte {
	data := make([]byte, 0, 5*len(counts))
	last := &Count{}
	for i := range counts {
		c := &counts[i]
		id := &c.Identity
		newClass := id.Kind != last.Identity.Kind || id.Bits != last.Identity.Bits || c.Source != last.Source
		data = codec.AppendInts(data, c.Requests<<countFlagBits|codec.Bit(c.Denied > 0)*countHasDenied|codec.Bit(newClass)*countHasClass)
		if c.Denied > 0 {
			data = codec.AppendInts(data, c.Denied)
		}
		if newClass {
			data = codec.AppendInts(data, int64(id.Kind), int64(id.Bits), int64(c.Source))
		}
		switch id.Kind {
		case identity.KindIPv4, identity.KindSession:
			data = binary.AppendUvarint(data, id.Lo-last.Identity.Lo)
		case identity.KindIPv6:
			data = binary.AppendUvarint(binary.AppendUvarint(data, id.Hi-last.Identity.Hi), id.Lo)
		default:
			data = codec.AppendBytes(data, id.Name)
		}
		last = c
	}
	return data
}

// CountReader reads what EncodeCounts wrote, one count at a time.
type CountReader struct {
	Count // the one that Next last read
	r     codec.Reader
}

// NewCountReader returns a reader that stands before the first count.
func NewCountReader(data []byte) CountReader { return CountReader{r: codec.Reader{Data: data}} }

// Next reads a count. It returns false at the end, or after a fault.
func (c *CountReader) Next() bool {
	r, id := &c.r, &c.Identity
	if !r.More() {
		return false
	}
	head := r.Int()
	c.Requests, c.Denied = head>>countFlagBits, 0
	if head&countHasDenied != 0 {
		c.Denied = r.Int()
	}
	if head&countHasClass != 0 {
		id.Kind, id.Bits, id.Name, c.Source = identity.Kind(r.Int()), uint8(r.Int()), "", identity.Source(r.Int())
		if id.Kind > identity.KindCustomer || id.Bits > 128 || c.Source >= identity.Sources {
			r.Fail()
		}
	}
	switch id.Kind {
	case identity.KindIPv4, identity.KindSession:
		id.Hi, id.Lo = 0, id.Lo+r.Uint()
	case identity.KindIPv6:
		id.Hi, id.Lo = id.Hi+r.Uint(), r.Uint()
	default:
		id.Hi, id.Lo, id.Name = 0, 0, r.Text()
	}
	return r.Err == nil
}

// Unread returns the bytes that are left to read.
func (c *CountReader) Unread() []byte { return c.r.Data }

// Err returns the fault that ended the reading, if any.
func (c *CountReader) Err() error { return c.r.Err }

// DecodeCounts appends what EncodeCounts wrote.
func DecodeCounts(counts []Count, data []byte) ([]Count, error) {
	c := NewCountReader(data)
	for c.Next() {
		counts = append(counts, c.Count)
	}
	return counts, c.Err()
}
