package codec

import (
	"encoding/binary"
	"testing"
)

func FuzzUintEqualsUvarint(f *testing.F) {
	for shift := range 64 {
		f.Add(binary.AppendUvarint(nil, 1<<shift-1))
		f.Add(append(binary.AppendUvarint(nil, 0x5555555555555555>>shift), 0xff, 1, 0xff, 0xff))
	}
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		r := Reader{Data: data}
		got := r.Uint()
		want, size := binary.Uvarint(data)
		if got != want || (r.Err == nil) != (size > 0) || size > 0 && len(r.Data) != len(data)-size {
			t.Errorf("got %d with %d bytes left (%v), want %d in %d bytes", got, len(r.Data), r.Err, want, size)
		}
	})
}
