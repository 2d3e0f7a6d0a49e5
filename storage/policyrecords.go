package storage

import (
	"strings"

	"github.com/segmentio/encoding/json"
	"golang.org/x/sys/unix"

	"github.com/limiterd/limiterd/engine/policy"
)

// A start may read millions of bindings and tokens. Allocating each one, and each of its texts, would take most of
// the start's time, so they are cut from larger blocks.
const (
	objectsInBlock = 512
	textBlockBytes = 32 << 10
	// unmapEvery is how many records are read before the pages that held them are let go.
	unmapEvery = 50_000
)

func bindingTexts(b *policy.Binding, keep func(*string)) {
	keep(&b.ID)
	keep(&b.CIDR)
	keep(&b.Customer)
	keep(&b.Note)
}

func tokenTexts(t *policy.Token, keep func(*string)) {
	keep(&t.ID)
	keep(&t.Publisher)
	keep(&t.Customer)
	keep(&t.Tier)
	keep(&t.Note)
	keep(&t.SHA256)
}

// allInBlocks is allJSON for a kind with very many records. texts must name every string of an object, since until it
// is copied, each points into the file.
func allInBlocks[T any](b bucket, dst *[]*T, texts func(*T, func(*string))) error {
	var (
		objects []T
		block   strings.Builder
	)
	keep := func(text *string) {
		if *text == "" {
			*text = "" // even an empty one has a pointer
			return
		}
		if block.Cap()-block.Len() < len(*text) {
			block.Reset()
			block.Grow(textBlockBytes)
		}
		block.WriteString(*text)
		*text = block.String()[block.Len()-len(*text):]
	}
	return b.scan(nil, nil, func(key, value []byte) error {
		if len(objects) == 0 {
			objects = make([]T, min(len(*dst)+1, objectsInBlock))
		}
		object := &objects[0]
		if rest, err := json.Parse(value, object, json.DontCopyString); err != nil || len(rest) > 0 {
			return damaged("record %.40q is not the JSON of its kind", key)
		}
		texts(object, keep)
		if objects, *dst = objects[1:], append(*dst, object); len(*dst)%unmapEvery == 0 {
			b.unmapPages()
		}
		return nil
	})
}

// unmapPages takes the file's pages out of the process's resident memory. They stay in the kernel's cache, and come
// back when they are read.
func (b bucket) unmapPages() {
	tx := b.raw.Tx()
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED) // only advice
}
