package accesslog

import (
	"bufio"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
	"golang.org/x/text/transform"

	"github.com/limiterd/limiterd/admin/imports/sheet"
)

const (
	bufferSize = 64 << 10
	// maxWindow bounds the history that a decompressor keeps. It is what the highest levels of zstd and xz need.
	maxWindow = 128 << 20
)

// unpack returns the log as UTF-8 text. A file's first bytes say how it is packed, whatever its name.
func unpack(log io.Reader) (io.Reader, error) {
	packed, magic, err := peek(log)
	if err != nil {
		return nil, err
	}
	plain, err := decompress(packed, magic)
	if err == nil {
		plain, magic, err = peek(plain)
	}
	if err != nil {
		return nil, fmt.Errorf("the file cannot be unpacked: %w", err)
	}
	return transform.NewReader(plain, sheet.Decoder()), refuseBinary(magic)
}

func decompress(packed io.Reader, magic string) (io.Reader, error) {
	switch {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		return gzip.NewReader(packed)
	case strings.HasPrefix(magic, "\x28\xb5\x2f\xfd"), strings.HasPrefix(magic, "\x50\x2a\x4d\x18"): // pzstd starts with a skippable frame
		// With one block at a time the decoder starts no goroutine, and so needs no Close.
		return zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	case strings.HasPrefix(magic, "BZh"):
		return bzip2.NewReader(packed), nil
	case strings.HasPrefix(magic, "\xfd7zXZ\x00"):
		if xzWindow(magic) > maxWindow {
			return nil, errors.New("it needs a dictionary of more than 128 MiB")
		}
		return xz.NewReader(packed)
	}
	return packed, nil
}

// xzWindow reads the size of the dictionary from the header of the first block. The library would allocate any size.
func xzWindow(file string) int64 {
	const blockFlagsAt, lzma2Filter = 13, "\x21\x01"
	if len(file) <= blockFlagsAt {
		return 0
	}
	rest := []byte(file[blockFlagsAt+1:])
	for range bits.OnesCount8(file[blockFlagsAt] >> 6) { // the block's two sizes are optional
		_, length := binary.Uvarint(rest)
		rest = rest[max(length, 0):]
	}
	if len(rest) <= len(lzma2Filter) || string(rest[:len(lzma2Filter)]) != lzma2Filter {
		return 0
	}
	size, _ := lzma.DecodeDictCap(rest[len(lzma2Filter)]) // the library reports a bad value
	return size
}

func refuseBinary(magic string) error {
	const tarMagicAt = 257
	switch {
	case strings.HasPrefix(magic, "PK\x03\x04"):
		return errors.New("the file looks like a zip archive or a workbook; unpack it, and name the logs in it")
	case len(magic) > tarMagicAt && strings.HasPrefix(magic[tarMagicAt:], "ustar") && strings.Contains(magic, "\x00"):
		return errors.New("the file looks like a tar archive; unpack it, and name the logs in it")
	case strings.HasPrefix(magic, "PAR1"):
		return errors.New("the file looks like Parquet; have the logs delivered as JSON or in the W3C format")
	case strings.HasPrefix(magic, "\x04\x22\x4d\x18"):
		return errors.New("the file looks like LZ4; unpack it, or pack it with gzip, zstd, bzip2 or xz")
	}
	return nil
}

// peek returns a file's first bytes, and a reader of all of it.
func peek(file io.Reader) (whole io.Reader, start string, err error) {
	buffered := bufio.NewReaderSize(file, bufferSize)
	first, err := buffered.Peek(512)
	if errors.Is(err, io.EOF) {
		return strings.NewReader(string(first)), string(first), nil
	}
	return buffered, string(first), err
}
