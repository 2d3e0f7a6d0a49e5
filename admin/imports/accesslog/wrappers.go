package accesslog

import (
	"strings"
)

// cutSyslog returns the message of a syslog line:
//
//	<134>1 TIME host app pid id [data] message     RFC 5424
//	<134>Feb 20 14:05:00 host tag[pid]: message    RFC 3164, where the priority and the host may be missing
//	2026-02-20T14:05:00Z host tag[pid]: message    rsyslog's files, and Fastly
func cutSyslog(line string) (message string, ok bool) {
	hasPriority := false
	if line[0] == '<' {
		if end := strings.IndexByte(line, '>'); end > 1 && end <= len("<191") && isDigit(line[1]) {
			line, hasPriority = line[end+1:], true
		}
	}
	const bsdTime = len("Feb 20 14:05:00 ")
	switch {
	case hasPriority && strings.HasPrefix(line, "1 "):
		_, rest := word(line, 5)
		return strings.TrimPrefix(skipStructuredData(rest), "\ufeff"), true
	case len(line) > bsdTime && line[3] == ' ' && line[6] == ' ' && line[9] == ':' && line[12] == ':', startsWithISOTime(line):
		_, rest, _ := strings.Cut(line[len("Feb 20 14"):], " ")
		for range 2 {
			var tag string
			if tag, rest, _ = strings.Cut(rest, " "); strings.HasSuffix(tag, ":") {
				return rest, true
			}
		}
	}
	return line, hasPriority // HAProxy's short format has the priority alone
}

func skipStructuredData(text string) string {
	for i := 0; strings.HasPrefix(text, "[") && i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == ']' && !strings.HasPrefix(text[i+1:], "["):
			return strings.TrimPrefix(text[i+1:], " ")
		}
	}
	return strings.TrimPrefix(text, "- ")
}

// cutCRI reads what containerd and CRI-O write: the time, the stream, F for a full line or P for a part, and the text.
func cutCRI(line string) (stream string, more bool, text string, ok bool) {
	if !startsWithISOTime(line) {
		return "", false, "", false
	}
	stream, rest := word(line, 1)
	tags, text := word(rest, 0)
	return stream, strings.HasPrefix(tags, "P"), text, stream == "stdout" || stream == "stderr"
}

// splitLines joins the parts in which a container's runtime writes a long line. The two streams may interleave.
type splitLines struct{ stdout, stderr []byte }

func (s *splitLines) join(part, stream string, more bool) (string, error) {
	pending := &s.stdout
	if stream == "stderr" {
		pending = &s.stderr
	}
	if !more && len(*pending) == 0 {
		return part, nil
	}
	if len(*pending) <= MaxLine {
		*pending = append(*pending, part...)
	}
	if more {
		return "", ErrNoEntry
	}
	line := view(*pending)
	if *pending = nil; len(line) > MaxLine {
		return "", errLongLine
	}
	return line, nil
}

// joinDocker knows a part by its missing line end. Docker splits a line only every 16 KiB.
func (s *splitLines) joinDocker(log, stream string) (string, error) {
	return s.join(log, stream, len(log) >= 16<<10 && !strings.HasSuffix(log, "\n"))
}
