// Package socket holds what TCP and unix sockets have in common here: how an address is written, dialled and counted.
// It uses the standard library only.
package socket

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"time"
)

// UnixPath takes the path out of an address such as unix:/run/limiterd.sock.
func UnixPath(address string) (path string, ok bool) {
	path, ok = strings.CutPrefix(address, "unix:")
	return path, ok && path != ""
}

// Dialer gives the DialContext of an http.Transport. If address is unix:PATH, every connection goes there.
func Dialer(address string, timeout time.Duration) func(ctx context.Context, network, hostPort string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: timeout}
	path, isUnix := UnixPath(address)
	if !isUnix {
		return dialer.DialContext
	}
	return func(ctx context.Context, _, _ string) (net.Conn, error) { return dialer.DialContext(ctx, "unix", path) }
}

// UnixPeer is the address under which a peer on a unix socket is counted and trusted, since it has none of its own.
func UnixPeer() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

// Peer reads a connection's remote address, as in http.Request.RemoteAddr. One with no IP address is a unix socket's.
func Peer(remoteAddr string) netip.Addr {
	peer, err := netip.ParseAddrPort(remoteAddr)
	if err != nil {
		return UnixPeer()
	}
	return peer.Addr().Unmap().WithZone("")
}
