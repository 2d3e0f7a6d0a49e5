package policy

import (
	"encoding/binary"
	"encoding/hex"
	"unsafe"

	"github.com/tidwall/btree"
)

// hashIndex finds tokens by the hashes of their secrets. Its keys are the first 8 bytes of a hash, which are quick to
// compare and small. The rare token whose key is taken goes into overflow, under its whole hash in hex.
type hashIndex struct {
	byKey    btree.Map[uint64, *Token]
	overflow btree.Map[string, *Token]
}

// hashKey returns the key of a hash in hex. What is not a hash gets some key too, and is never found.
func hashKey(hash string) uint64 {
	var digits [16]byte
	var key [8]byte
	copy(digits[:], hash)
	_, _ = hex.Decode(key[:], digits[:])
	return binary.BigEndian.Uint64(key[:])
}

func (x *hashIndex) get(hash [32]byte) (*Token, bool) {
	t, ok := x.byKey.Get(binary.BigEndian.Uint64(hash[:]))
	if !ok && x.overflow.Len() == 0 {
		return nil, false
	}
	var text [64]byte
	hex.Encode(text[:], hash[:])
	if ok && t.SHA256 == string(text[:]) {
		return t, true
	}
	return x.overflow.Get(unsafe.String(&text[0], len(text))) // a copy would be allocated
}

func (x *hashIndex) add(key uint64, t *Token) {
	if other, taken := x.byKey.Load(key, t); taken {
		x.overflow.Set(other.SHA256, other)
	}
}

func (x *hashIndex) remove(t *Token) {
	if _, overflowed := x.overflow.Delete(t.SHA256); !overflowed {
		x.byKey.Delete(hashKey(t.SHA256))
	}
}
