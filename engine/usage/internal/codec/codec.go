// Package codec reads and writes the numbers and strings that usage records are made of.
package codec

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// ErrMalformed says that a record ends too early, or holds a value that no writer produces.
var ErrMalformed = errors.New("a usage record is malformed")

// Reader takes a record apart. After a fault it returns zeros, so it is enough to check Err once, at the end.
type Reader struct {
	Data []byte // what is left to read
	Err  error
}

// More reports whether anything is left to read.
func (r *Reader) More() bool { return len(r.Data) > 0 }

// Fail ends the reading with ErrMalformed.
func (r *Reader) Fail() { r.Data, r.Err = nil, ErrMalformed }

// Uint reads any 64 bits.
func (r *Reader) Uint() uint64 {
	// Most numbers take one to four bytes, in no order that a CPU can predict, so those are read without a loop.
	if len(r.Data) >= 4 {
		word := binary.LittleEndian.Uint32(r.Data)
		if lastBytes := ^word & 0x80808080; lastBytes != 0 {
			word &= lastBytes ^ (lastBytes - 1)
			r.Data = r.Data[bits.TrailingZeros32(lastBytes)/8+1:]
			return uint64(word&0x7f | word>>1&(0x7f<<7) | word>>2&(0x7f<<14) | word>>3&(0x7f<<21))
		}
	}
	n, size := binary.Uvarint(r.Data)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.Data = r.Data[size:]
	return n
}

// Int reads a number that is not negative.
func (r *Reader) Int() int64 {
	n := int64(r.Uint())
	if n < 0 {
		r.Fail()
		return 0
	}
	return n
}

// Signed reads what binary.AppendVarint wrote.
func (r *Reader) Signed() int64 {
	n := r.Uint()
	return int64(n>>1) ^ -int64(n&1)
}

// Bytes reads what AppendBytes wrote. The result shares memory with the record.
func (r *Reader) Bytes() []byte {
	size := r.Uint()
	if size > uint64(len(r.Data)) {
		r.Fail()
		return nil
	}
	field := r.Data[:size:size]
	r.Data = r.Data[size:]
	return field
}

// Text is Bytes as a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// AppendInts writes numbers for Int or Uint to read.
func AppendInts(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	return dst
}

// AppendBytes writes a field after its length.
func AppendBytes[T string | []byte](dst []byte, field T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// Bit is 1 for true, and 0 for false.
func Bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
