package daemon

import (
	"net"
	"strings"
	"testing"
)

// publicListener only has an address.
type publicListener struct{ net.Listener }

func (publicListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 8472} }

func TestEnvoyAndHAProxyNeedATokenBeyondLoopback(t *testing.T) {
	for name, serve := range map[string]func(*host, *node) error{"rls_listen": serveEnvoy, "spoe_listen": serveHAProxy} {
		h := &host{sockets: &systemdSockets{placed: map[string]*inheritedListener{name: newInheritedListener(publicListener{})}}}
		if err := serve(h, &node{cluster: new(clusterNode)}); err == nil || !strings.Contains(err.Error(), "192.0.2.1:8472 is open beyond loopback") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
