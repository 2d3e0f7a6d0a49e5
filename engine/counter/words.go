package counter

import (
	"encoding/binary"

	"github.com/limiterd/limiterd/engine/limit"
)

// words reads a snapshot. Past the end it gives zeros, and is damaged.
type words struct {
	rest    []byte
	version uint64
	damaged bool
}

func (in *words) next() uint64 {
	if len(in.rest) < 8 {
		in.damaged = true
		return 0
	}
	word := binary.LittleEndian.Uint64(in.rest)
	in.rest = in.rest[8:]
	return word
}

// whole says whether all was read, and was sound.
func (in *words) whole() bool { return !in.damaged && len(in.rest) == 0 }

func (in *words) rate() (r limit.Rate) {
	r.Tokens, r.Seconds = split(in.next())
	in.damaged = in.damaged || r.Seconds == 0
	return r
}

// readEntries reads n keys, each followed by what read takes and finds sound.
func readEntries[V any](in *words, entries *Flat[uint64, V], n uint64, read func(*V) bool) {
	const smallestEntry = 16
	if in.damaged = in.damaged || n > uint64(len(in.rest))/smallestEntry; in.damaged {
		return
	}
	entries.Reserve(int(n))
	for last := uint64(0); n > 0 && !in.damaged; n-- {
		key := in.next()
		if in.version == 1 {
			key &^= keyedBit // it was one more bit of the hash
		}
		if key <= last {
			in.damaged = true
			return
		}
		value, _ := entries.Put(key)
		if last = key; !read(value) {
			in.damaged = true
		}
	}
}

func appendWords(dst []byte, words ...uint64) []byte {
	for _, word := range words {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}

func join(low, high uint32) uint64 { return uint64(low) | uint64(high)<<32 }

func split(word uint64) (low, high uint32) { return uint32(word), uint32(word >> 32) }
