package accesslog

import (
	"errors"
	"strings"
)

// maxWrappers allows for a runtime's lines that were sent on through syslog.
const maxWrappers = 3

var (
	errFormat = errors.New("it is in no format that limiterd reads")
	errArray  = errors.New("it starts a JSON array, and a log has one object on each line (jq -c '.[]' converts it)")
)

// A parser tells the formats apart by how a line starts.
type parser struct {
	fields fields
	times  timeCache
	json   jsonFormat
	w3c    w3cFormat
	parts  splitLines
}

func newParser(options Options) parser {
	names := newNames(options)
	return parser{times: timeCache{zone: options.Zone}, json: jsonFormat{names: names}, w3c: w3cFormat{names: names}}
}

func (p *parser) parse(line string, e *Entry) (err error) {
	for range maxWrappers + 1 {
		clear(p.fields[:])
		var wrapped bool
		if line, wrapped, err = p.read(line); err != nil {
			return err
		}
		if !wrapped {
			if e.Time, e.ZoneAssumed, err = p.times.parse(p.fields[dateField], p.fields[timeField]); err != nil {
				return err
			}
			return p.fields.fill(e)
		}
	}
	return errFormat
}

// read sets the fields or, if the line only wraps another, returns that one.
func (p *parser) read(untrimmed string) (inner string, wrapped bool, err error) {
	line, f := strings.TrimSpace(untrimmed), &p.fields
	switch {
	case line == "":
		return "", false, ErrNoEntry
	case line[0] == '{':
		err = p.json.read(strings.TrimSuffix(line, ","), f) // the comma is of an array that has an item on each line
		if p.json.isDockerLine() {
			inner, err = p.parts.joinDocker(p.json.log, p.json.stream)
			return inner, true, err
		}
		return "", false, err
	case line[0] == '#':
		return "", false, p.w3c.readDirective(line)
	case p.w3c.columns != nil:
		return "", false, p.w3c.read(line, f)
	case line == "[" || strings.HasPrefix(line, "[{"):
		return "", false, errArray
	case line[0] == '[' && startsWithISOTime(line[1:]):
		return "", false, readEnvoy(line, f)
	}
	if stream, more, part, ok := cutCRI(untrimmed); ok {
		inner, err = p.parts.join(part, stream, more)
		return inner, true, err
	}
	if message, ok := cutSyslog(line); ok {
		return message, true, nil
	}
	switch _, rest, _ := strings.Cut(line, " "); {
	case startsWithISOTime(rest):
		return "", false, readALB(rest, f)
	case strings.HasPrefix(rest, "["):
		return "", false, readHAProxy(line, f)
	}
	return "", false, readCommon(line, f)
}

// startsWithISOTime looks for the marks of 2026-02-20T14:05:00.
func startsWithISOTime(text string) bool {
	return len(text) >= len("2026-02-20T14:05:00") && text[4] == '-' && text[7] == '-' && text[10] == 'T' && text[13] == ':'
}
