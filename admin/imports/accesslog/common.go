package accesslog

import (
	"strconv"
	"strings"

	"github.com/limiterd/limiterd/engine/identity"
)

// readCommon reads the common and combined formats, with these optional parts:
//
//	[host:port] [forwarded,] peer ident user [time] "request" status size ["referer" "agent" ["forwarded"]]
//
// A line that is cut off after its request is still read.
func readCommon(line string, f *fields) error {
	// A client chooses its user name and can put brackets in it, but a quote would be escaped.
	closing := strings.Index(line, `] "`)
	opening := strings.LastIndexByte(line[:max(closing, 0)], '[')
	if opening < 0 {
		return errFormat
	}
	f[timeField] = line[opening+1 : closing]
	readCaller(line[:opening], f)

	request, rest, ok := cutQuoted(line[closing+2:])
	if !ok {
		return errCutOff
	}
	if err := f.splitRequest(request); err != nil {
		return err
	}
	f[pathField] = unescape(f[pathField])
	f[statusField], _ = word(rest, 1)
	for range 2 { // the referer and the agent
		_, rest, _ = cutQuoted(rest)
	}
	if strings.HasPrefix(rest, ` "`) {
		forwarded, _, _ := cutQuoted(rest)
		f[forwardedField] = unescape(forwarded)
	}
	return nil
}

func readCaller(text string, f *fields) {
	peer, rest, _ := strings.Cut(text, " ")
	if !strings.HasPrefix(rest, "- ") {
		second, after, _ := strings.Cut(rest, " ")
		if _, isAddress := identity.ParseAddr(strings.TrimSuffix(second, ",")); isAddress && !strings.HasSuffix(peer, ",") {
			f[hostField], text, peer, rest = peer, rest, second, after
		}
		for strings.HasSuffix(peer, ",") {
			f[forwardedField] = text[:len(text)-len(rest)]
			peer, rest, _ = strings.Cut(rest, " ")
		}
	}
	_, user, _ := strings.Cut(rest, " ")
	f[peerField], f[userField] = peer, strings.TrimSpace(user)
}

// cutQuoted returns the next quoted text, in which Apache writes a quote as \" and a backslash as \\.
func cutQuoted(text string) (quoted, rest string, ok bool) {
	start := strings.IndexByte(text, '"') + 1
	for end := start; start > 0; end++ {
		length := strings.IndexByte(text[end:], '"')
		if length < 0 {
			break
		}
		end += length
		backslashes := 0
		for text[end-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return text[start:end], text[end+1:], true
		}
	}
	return "", "", false
}

// unescape undoes \" and \xC3, which Apache and nginx write as Go does.
func unescape(text string) string {
	if strings.IndexByte(text, '\\') >= 0 {
		if plain, err := strconv.Unquote(`"` + text + `"`); err == nil {
			return plain
		}
	}
	return text
}
