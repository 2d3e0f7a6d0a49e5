package accesslog

import (
	"cmp"
	"errors"
	"strings"

	"github.com/go-faster/jx"
)

var (
	errJSON       = errors.New("it is not valid JSON (nginx needs escape=json in its log_format)")
	errJSONFields = errors.New("it is JSON with no client address under a known key")
	errErrorLog   = errors.New("it is from Caddy's error log, which repeats a request of the access log")
)

// jsonFormat reads a line that is one JSON object.
type jsonFormat struct {
	*names
	decoder jx.Decoder

	// What is known of the line being read.
	fields      *fields
	ranks       [fieldCount]int // of the key that each field came from
	path        []byte          // the keys that lead to the object being read, each with a dot after it
	forwarded   []byte          // the forwarding header's lines, joined
	isErrorLog  bool
	log, stream string // of Docker's json-file driver
}

func (j *jsonFormat) read(line string, f *fields) error {
	j.fields, j.ranks, j.path, j.forwarded, j.isErrorLog, j.log, j.stream = f, [fieldCount]int{}, j.path[:0], j.forwarded[:0], false, "", ""
	j.decoder.ResetBytes(bytesOf(line))
	switch {
	case j.decoder.ObjBytes(j.member) != nil || j.decoder.Next() != jx.Invalid:
		j.log = ""
		return errJSON
	case j.isErrorLog:
		return errErrorLog
	case j.ranks[peerField] == 0:
		return errJSONFields
	}
	if f[forwardedField] == strings.Trim(withoutPort(f[peerField]), "[]") { // Traefik's ClientHost, where there was no header
		f[forwardedField] = ""
	}
	// The request line is what the client sent, whereas nginx's $uri is what rewrites have made of it.
	if f[requestField] != "" && j.ranks[pathField] != mappedRank {
		return f.splitRequest(f[requestField])
	}
	return nil
}

func (j *jsonFormat) isDockerLine() bool { return j.log != "" && j.ranks[peerField] == 0 }

func (j *jsonFormat) member(d *jx.Decoder, name []byte) error {
	key := name
	if outer := len(j.path); outer > 0 {
		j.path = append(j.path, name...)
		key, j.path = j.path, j.path[:outer]
	}
	switch kind := d.Next(); {
	case kind == jx.Object:
		return j.object(d, key)
	case kind != jx.String && kind != jx.Number:
		return d.Skip()
	}
	value, err := scalar(d)
	switch m := j.meanings[string(key)]; {
	case m.rank > 0:
		j.set(m, value)
	case string(key) == "logger":
		j.isErrorLog = strings.HasPrefix(value, "http.log.error")
	case string(key) == "log":
		j.log = value
	case string(key) == "stream":
		j.stream = value
	}
	return err
}

func (j *jsonFormat) set(m meaning, value string) {
	if value == "" || value == "-" {
		// The key still shows that the log has a cache status, or that the connection made no request.
		if m.field == cacheField || m.field == requestField {
			j.fields[m.field] = cmp.Or(j.fields[m.field], "-")
		}
	} else if m.rank > j.ranks[m.field] {
		j.fields[m.field], j.ranks[m.field] = value, m.rank
	}
}

// object enters what the mapping leads into, and Caddy's request with its headers.
func (j *jsonFormat) object(d *jx.Decoder, key []byte) error {
	switch outer := len(j.path); {
	case j.parents[string(key)]:
		j.path = append(append(j.path[:0], key...), '.')
		err := d.ObjBytes(j.member)
		j.path = j.path[:outer]
		return err
	case string(key) == "request":
		return d.ObjBytes(j.member)
	case string(key) == "headers":
		return d.ObjBytes(j.requestHeader)
	}
	return d.Skip()
}

func (j *jsonFormat) requestHeader(d *jx.Decoder, name []byte) error {
	if len(name) != len(j.header) || !strings.EqualFold(view(name), j.header) {
		return d.Skip()
	}
	if d.Next() == jx.Array {
		return d.Arr(j.headerLine)
	}
	return j.headerLine(d)
}

func (j *jsonFormat) headerLine(d *jx.Decoder) error {
	line, err := scalar(d)
	if len(j.forwarded) > 0 {
		j.forwarded = append(j.forwarded, ',')
	}
	j.forwarded = append(j.forwarded, line...)
	j.fields[forwardedField] = view(j.forwarded)
	return err
}

// scalar's result is part of the line, or a copy if it had escapes.
func scalar(d *jx.Decoder) (string, error) {
	if d.Next() == jx.Number {
		number, err := d.Raw()
		return view(number), err
	}
	text, err := d.StrBytes()
	return view(text), err
}
