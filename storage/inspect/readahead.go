package inspect

import "io"

// readAheadBytes is large enough to make the cost of a system call small beside that of the copy.
const readAheadBytes = 256 << 10

// readAhead makes one large read where small ones follow each other, as those of pages that were written together do.
// Scattered reads go straight to the source.
type readAhead struct {
	source io.ReaderAt
	size   int64

	window      []byte
	windowStart int64
	lastEnd     int64 // of the latest read that went to the source
}

func (r *readAhead) ReadAt(p []byte, offset int64) (int, error) {
	if at := offset - r.windowStart; at >= 0 && at+int64(len(p)) <= int64(len(r.window)) {
		return copy(p, r.window[at:]), nil
	}
	length := min(readAheadBytes, r.size-offset)
	if offset != r.lastEnd || length < int64(len(p)) {
		r.lastEnd = offset + int64(len(p))
		return r.source.ReadAt(p, offset)
	}
	if r.window == nil {
		r.window = make([]byte, readAheadBytes)
	}
	n, err := r.source.ReadAt(r.window[:length], offset)
	r.window, r.windowStart, r.lastEnd = r.window[:n], offset, offset+int64(n)
	if n < len(p) {
		return 0, err
	}
	return copy(p, r.window), nil
}
