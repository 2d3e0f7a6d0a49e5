package accesslog

import (
	"errors"
	"strconv"
	"strings"

	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/gateway/socket"
)

var (
	errNoAddress = errors.New("it has no client address")
	errHostName  = errors.New("its client is a host name and not an address (in Apache, log %a, or turn HostnameLookups off)")
	errCutOff    = errors.New("it is cut off")
)

type field int

const (
	peerField field = iota
	timeField
	dateField // where the time of day is logged apart from it
	methodField
	hostField
	pathField
	requestField // the whole request line
	forwardedField
	userField
	statusField
	cacheField
	fieldCount
)

// fields is the text of what a line says, in any format.
type fields [fieldCount]string

// given is "" for a field that is logged as absent.
func (f *fields) given(which field) string {
	if f[which] == "-" || f[which] == `""` {
		return ""
	}
	return f[which]
}

// splitRequest takes the method and the path from the request line.
func (f *fields) splitRequest(line string) error {
	method, rest, _ := strings.Cut(line, " ")
	path, _, _ := strings.Cut(rest, " ")
	if method == "" || method[0] < 'A' || method[0] > 'Z' || path == "" {
		return ErrNoRequest
	}
	f[methodField], f[pathField] = method, path
	return nil
}

// fill sets all of an entry but its time.
func (f *fields) fill(e *Entry) error {
	peer, ok := identity.ParseAddr(f[peerField])
	switch {
	case ok:
	case f[peerField] == "unix:" || f[peerField] == "unix": // nginx's and HAProxy's names for a peer on a Unix socket
		peer = socket.UnixPeer()
	case isHostName(f[peerField]):
		return errHostName
	default:
		return errNoAddress
	}
	e.Peer, e.ForwardedFor, e.User = peer, f.given(forwardedField), f.given(userField)
	e.Method, e.Host, e.Path = f[methodField], f.given(hostField), f[pathField]
	if e.Path != "" && e.Path[0] != '/' {
		e.Host, e.Path = splitURL(e.Host, e.Path)
	}
	e.HasCacheStatus, e.CacheStatus = f[cacheField] != "", f.given(cacheField)
	status := strings.TrimSuffix(f[statusField], ".0") // as tools that keep numbers as floats write it
	if e.Status = 0; len(status) == len("200") {
		e.Status, _ = strconv.Atoi(status) // anything else is no status
	}
	return nil
}

// splitURL takes apart a whole URL, which ALB always logs, and HAProxy does for HTTP/2.
func splitURL(loggedHost, target string) (host, path string) {
	_, rest, isURL := strings.Cut(target, "://")
	if !isURL {
		return loggedHost, target
	}
	end := strings.IndexAny(rest, "/?")
	if end < 0 || rest[end] == '?' {
		host, _, _ = strings.Cut(rest, "?")
		return host, "/"
	}
	return rest[:end], rest[end:]
}

func isHostName(text string) bool {
	last := text[strings.LastIndexByte(text, '.')+1:]
	return text == "localhost" || last != text && last != "" && last[0] >= 'A'
}

// withoutPort is for formats that always log a port, and put no brackets around an IPv6 address.
func withoutPort(address string) string {
	return address[:max(strings.LastIndexByte(address, ':'), 0)]
}

// word returns the word with that index, counting from 0, and the text after it.
func word(text string, index int) (found, rest string) {
	for range index + 1 {
		found, text, _ = strings.Cut(text, " ")
	}
	return found, text
}
