package accesslog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// A SkippedLine is a line that could not be read.
type SkippedLine struct {
	File  string `json:"file"`
	Line  int    `json:"line"`
	Cause string `json:"cause"`
	Text  string `json:"text" doc:"How it starts"`
}

// Skipped describes a line that has an Err. Where the format is unknown, it says what the line looks like.
func (l *Line) Skipped(file string) *SkippedLine {
	cause := l.Err.Error()
	switch {
	case errors.Is(l.Err, errJSONFields):
		cause += fmt.Sprintf("; its keys are %.400s. Give a mapping of the fields, such as ip=KEY,time=KEY", strings.Join(keysOf(l.Text), ", "))
	case errors.Is(l.Err, errFormat):
		cause += "; it looks like " + lookalike(l.Text)
	}
	return &SkippedLine{File: file, Line: l.Number, Cause: cause, Text: strings.ToValidUTF8(string(l.Text[:min(len(l.Text), 200)]), "\ufffd")}
}

func keysOf(object []byte) (keys []string) {
	_ = jx.DecodeBytes(object).ObjBytes(func(d *jx.Decoder, key []byte) error { // a wrapped line gives no keys
		keys = append(keys, string(key))
		return d.Skip()
	})
	return keys
}

func lookalike(line []byte) string {
	if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
		return "binary data"
	}
	for _, kind := range [][2]string{
		{`(?i)^<(!doctype|html|\?xml)`, "a web page or XML, so perhaps its download failed"},
		{`\[(\w+:)?(emerg|alert|crit|error|warn|warning|notice|info|debug)\]`, "a server's error log"},
		{`^\d{4}-\d\d-\d\d[ \t]\d\d:\d\d:\d\d[ \t].*[ \t](GET|HEAD|POST)[ \t]`, "a W3C log that has lost its #Fields line"},
		{`:\d+ \[\d\d/\w+/[\d:.]+\] |Connect from `, "HAProxy's log without option httplog"},
		{`^[\d.:a-fA-F/]+$`, "a list of addresses"},
		{`^([^,;\t]*[,;\t]){2}`, "a table, such as CSV"},
		{`^(<\d+>)?\w{3} [ \d]\d \d\d:\d\d:\d\d `, "another program's syslog message"},
	} {
		if regexp.MustCompile(kind[0]).Match(line) {
			return kind[1]
		}
	}
	return "plain text"
}
