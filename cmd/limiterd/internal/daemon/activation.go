package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
)

// handoverPause lets the last connections that were accepted send their request. net/http would drop them at a stop.
const handoverPause = 200 * time.Millisecond

// systemdSockets is the listeners that systemd has passed, if any.
type systemdSockets struct {
	all      []*inheritedListener
	placed   map[string]*inheritedListener // by the name that host.listen takes, until it is asked for
	unplaced []*inheritedListener
}

// inheritSockets takes the sockets that systemd passes. One that has a listener's name (FileDescriptorName=), or is at
// the address of --listen or --admin-listen, is that listener. The others become the check, admin and proxy listeners,
// in that order.
func inheritSockets(options Options) (*systemdSockets, error) {
	byName := map[string]string{
		"check": "listen", "admin": "admin_listen", "proxy": "proxy_listen", "rls": "rls_listen", "spoe": "spoe_listen", "portal": "portal_listen",
	}
	byAddress := map[string]string{options.Listen: "listen", options.AdminListen: "admin_listen"}
	s := &systemdSockets{placed: map[string]*inheritedListener{}}
	for _, file := range activation.Files(true) {
		listener, err := net.FileListener(file)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, fmt.Errorf("systemd's socket %s must be a ListenStream: %w", file.Name(), err)
		}
		inherited := newInheritedListener(listener)
		s.all = append(s.all, inherited)
		if name := cmp.Or(byName[file.Name()], byAddress[addressOf(listener)]); name != "" && s.placed[name] == nil {
			s.placed[name] = inherited
		} else {
			s.unplaced = append(s.unplaced, inherited)
		}
	}
	for _, name := range []string{"listen", "admin_listen", "proxy_listen"} {
		if s.placed[name] == nil && len(s.unplaced) > 0 {
			s.placed[name], s.unplaced = s.unplaced[0], s.unplaced[1:]
		}
	}
	return s, nil
}

// take gives systemd's socket for a listener, if there is one.
func (s *systemdSockets) take(name string) (net.Listener, bool) {
	listener, found := s.placed[name]
	delete(s.placed, name)
	return listener, found
}

func (s *systemdSockets) checkAllTaken() error {
	if unused := slices.AppendSeq(s.unplaced, maps.Values(s.placed)); len(unused) > 0 {
		return fmt.Errorf("nothing serves systemd's socket %s: the sockets are for checks, admin and, with --upstream, the proxy; "+
			"any other needs the FileDescriptorName= rls, spoe or portal", addressOf(unused[0]))
	}
	return nil
}

// handBack stops accepting, so that new connections queue for the next process.
func (s *systemdSockets) handBack() {
	for _, listener := range s.all {
		listener.handBack()
	}
	if len(s.all) > 0 {
		time.Sleep(handoverPause)
	}
}

// inheritedListener can stop accepting before its server stops. systemd still holds the socket, so later
// connections queue for the next process.
type inheritedListener struct {
	net.Listener
	closed     chan struct{}
	markClosed func()
}

func newInheritedListener(listener net.Listener) *inheritedListener {
	closed := make(chan struct{})
	return &inheritedListener{Listener: listener, closed: closed, markClosed: sync.OnceFunc(func() { close(closed) })}
}

func (l *inheritedListener) handBack() { _ = l.Listener.Close() } // it may be closed already

func (l *inheritedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if errors.Is(err, net.ErrClosed) {
		<-l.closed
	}
	return conn, err
}

func (l *inheritedListener) Close() error {
	l.handBack()
	l.markClosed()
	return nil
}
