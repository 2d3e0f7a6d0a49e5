package identity

import (
	"slices"
	"strconv"
)

// Reading and writing an IPv4 address with netip was a sixth of a batched decision. FuzzIPv4 holds these to it.

// parseIPv4 reads four decimal numbers with dots between, and nothing else.
func parseIPv4(text string) (address uint32, ok bool) {
	at := 0
	for field := range 4 {
		if field > 0 {
			if at == len(text) || text[at] != '.' {
				return 0, false
			}
			at++
		}
		if at == len(text) || text[at]-'0' > 9 {
			return 0, false
		}
		value := uint32(text[at] - '0')
		// No digit may follow a leading zero, which some programs read as octal.
		for at++; value-1 < 25 && at < len(text) && text[at]-'0' <= 9; at++ {
			value = value*10 + uint32(text[at]-'0')
		}
		if value > 255 {
			return 0, false
		}
		address = address<<8 | value
	}
	return address, at == len(text)
}

// appendIPv4 has no branch on the length of a field, which the processor could not predict.
func appendIPv4(dst []byte, address uint32) []byte {
	dst = slices.Grow(dst, 16)
	text, size := dst[len(dst):len(dst)+16], 0
	for shift := 24; shift >= 0; shift -= 8 {
		field := &ipv4Fields[byte(address>>shift)]
		*(*[4]byte)(text[size:]) = field.text
		size += int(field.size)
	}
	return dst[:len(dst)+size-1]
}

// ipv4Field is a number in decimal, and a dot.
type ipv4Field struct {
	text [4]byte
	size uint8
}

var ipv4Fields = func() (fields [256]ipv4Field) {
	for n := range fields {
		fields[n].size = uint8(copy(fields[n].text[:], strconv.Itoa(n)+"."))
	}
	return fields
}()
