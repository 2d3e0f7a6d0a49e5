package inspect

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// ErrDamaged is the cause of every error about a page or a record that is not as it was written.
var ErrDamaged = errors.New("the database is damaged")

// Damaged is an ErrDamaged that says what is wrong.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// Seed is a checksum of a bucket's path. The root's is 0.
type Seed uint32

// In is the seed of the bucket of that name inside this one.
func (s Seed) In(name []byte) Seed { return Seed(s.checksum(name, []byte("/"))) }

// Seal makes a record: a copy of the value, followed by a checksum of the bucket's path, the key and the value.
func (s Seed) Seal(key, value []byte) []byte {
	record := append(make([]byte, 0, len(value)+crc32.Size), value...)
	return binary.BigEndian.AppendUint32(record, s.checksum(key, value))
}

// Unseal checks a record and returns its value.
func (s Seed) Unseal(key, record []byte) ([]byte, error) {
	n := len(record) - crc32.Size
	if n < 0 || binary.BigEndian.Uint32(record[n:]) != s.checksum(key, record[:n]) {
		return nil, Damaged("record %.40q fails its checksum", key)
	}
	return record[:n:n], nil
}

func (s Seed) checksum(key, value []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli) // built once by the standard library
	return crc32.Update(crc32.Update(uint32(s), table, key), table, value)
}
