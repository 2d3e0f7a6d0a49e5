package replay

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"
	"unsafe"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/transform"

	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/engine"
)

const maxLine = 1 << 20

var errLongLine = errors.New("it is longer than 1 MiB")

// An entry is a line that was read. Its strings share the reader's buffer, and are good until the next line.
type entry struct {
	time    time.Time
	request [1]engine.Request
}

// skipped is the lines that could not be read, of all the logs.
type skipped struct {
	count int64
	first *SkippedLine
}

// A source reads one log. Each line may be in any of the formats.
type source struct {
	name       string
	lines      *bufio.Scanner
	number     int
	overLong   bool // the scanner is dropping the line that it is in
	publishers bool
	skipped    *skipped

	fields fields
	times  timeCache
	json   jsonFormat

	entry entry
	start time.Time // of the first entry
	err   error
}

func newSource(log Log, config Config, skips *skipped) (*source, error) {
	const bufferSize = 32 << 10
	raw := bufio.NewReaderSize(log, bufferSize)
	text := transform.NewReader(raw, sheet.Decoder())
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" { // a failure comes again at the first read
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", log.Name, err)
		}
		text = transform.NewReader(unzipped, sheet.Decoder())
	}
	s := &source{
		name: log.Name, lines: bufio.NewScanner(text), publishers: config.Publishers, skipped: skips,
		json: newJSONFormat(config.Policy.Settings().ClientIPHeader),
	}
	s.lines.Buffer(make([]byte, bufferSize), 2*maxLine)
	s.lines.Split(s.split)
	return s, nil
}

// split ends lines at LF, CRLF or CR. Of a line that is too long, it keeps only the end.
func (s *source) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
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
		return end, data, nil
	case end > maxLine:
		s.overLong = true
		return end - 1, nil, nil
	}
	return 0, nil, nil
}

// next reads up to the next entry, and counts the lines that are not one. If there is none, err may say why.
func (s *source) next() bool {
	for s.lines.Scan() {
		s.number++
		line := bytes.TrimSpace(s.lines.Bytes())
		var err error
		switch {
		case s.overLong || len(line) > maxLine:
			s.overLong, line, err = false, nil, errLongLine
		case len(line) == 0:
			continue
		default:
			err = s.parse(line)
		}
		if err == nil {
			if s.start.IsZero() {
				s.start = s.entry.time
			}
			return true
		}
		if s.skipped.count++; s.skipped.first == nil {
			text := strings.ToValidUTF8(string(line[:min(len(line), 200)]), "\ufffd")
			s.skipped.first = &SkippedLine{File: s.name, Line: s.number, Cause: err.Error(), Text: text}
		}
	}
	if err := s.lines.Err(); err != nil {
		s.err = fmt.Errorf("%s: reading stopped at line %d: %w", s.name, s.number+1, err)
	}
	return false
}

func (s *source) parse(line []byte) error {
	f := &s.fields
	clear(f[:])
	var err error
	switch {
	case line[0] == '{':
		err = s.json.read(bytes.TrimSuffix(line, []byte(",")), f) // as in an array that has an item on each line
	case string(line) == "[" || bytes.HasPrefix(line, []byte("[{")):
		err = errArray
	default:
		err = readText(view(line), f)
	}
	if err != nil {
		return err
	}
	if s.entry.time, err = s.times.parse(f[timeField]); err != nil {
		return err
	}
	return f.request(&s.entry.request[0], s.publishers)
}

// view saves copying every line. The engine keeps none of a request's strings.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
