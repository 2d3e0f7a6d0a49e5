// Package accesslog reads the access logs of web servers, proxies and CDNs as a stream, for replay and ingest.
package accesslog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"
	"unsafe"
)

// MaxLine is the length of the longest line that is read.
const MaxLine = 1 << 20

var (
	// ErrNoEntry marks a line that is in order but logs nothing by itself: a W3C directive, or the first part
	// of a line that a container's runtime has split.
	ErrNoEntry = errors.New("it is not an entry")
	// ErrNoRequest marks what a server logs for a connection that sent no request. No limiter is asked about those.
	ErrNoRequest = errors.New("its request is not a method and a path")

	errLongLine = errors.New("it is longer than 1 MiB")
)

// Options say how to read a log.
type Options struct {
	// ForwardedHeader is the name of the header in which proxies pass on the client's address.
	ForwardedHeader string
	// Mapping names the keys of JSON lines, or the columns of a W3C log, that are not known by themselves.
	Mapping Mapping
	// Zone is the time zone of the times that are logged without one. Nil is UTC.
	Zone *time.Location
}

// A Line is a line that is not blank. Its text and its entry's strings share the reader's buffer, and are
// valid until the next line is read.
type Line struct {
	Number int
	Text   []byte // without the blanks around it; empty if the line is too long
	// Unfinished says that the log ends here without a line end, so the line may still be being written.
	Unfinished bool
	// Entry is what the line says, unless Err says why it could not be read.
	Entry Entry
	Err   error
}

// A Reader reads one log. It recognises the format of each line by itself.
type Reader struct {
	lines    *bufio.Scanner
	overLong bool // the scanner is dropping the line that it is in
	parser   parser
	line     Line
}

// NewReader unpacks the log if it is compressed. It refuses an archive, or another file that is not text.
func NewReader(log io.Reader, options Options) (*Reader, error) {
	text, err := unpack(log)
	if err != nil {
		return nil, err
	}
	r := &Reader{lines: bufio.NewScanner(text), parser: newParser(options)}
	r.lines.Buffer(make([]byte, bufferSize), 2*MaxLine)
	r.lines.Split(r.split)
	return r, nil
}

// Next returns nil at the end of the log, or when reading has failed, which Err then tells.
func (r *Reader) Next() *Line {
	l := &r.line
	for r.lines.Scan() {
		l.Number++
		l.Text = bytes.TrimSpace(r.lines.Bytes())
		switch {
		case r.overLong || len(l.Text) > MaxLine:
			r.overLong, l.Text, l.Err = false, nil, errLongLine
		case len(l.Text) == 0:
			continue
		default:
			l.Err = r.parser.parse(view(r.lines.Bytes()), &l.Entry)
		}
		return l
	}
	return nil
}

// Err is why the log could not be read to its end, or nil.
func (r *Reader) Err() error {
	if err := r.lines.Err(); err != nil {
		return fmt.Errorf("reading stopped at line %d: %w", r.line.Number+1, err)
	}
	return nil
}

// split ends lines at LF, CRLF or CR. Of a line that is too long, it keeps only the end.
func (r *Reader) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 && cr+1 < end {
		end = cr
	}
	switch {
	case end < len(data):
		return end + 1, data[:end], nil
	case atEOF && end > 0:
		r.line.Unfinished = data[end-1] != '\r'
		return end, data, nil
	case end > MaxLine:
		r.overLong = true
		return end - 1, nil, nil
	}
	return 0, nil, nil
}

// view and bytesOf convert without a copy, which would cost more than parsing the line.
func view(b []byte) string    { return unsafe.String(unsafe.SliceData(b), len(b)) }
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
