package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
)

// listen opens the listener of a flag, such as admin_listen, unless systemd has. It is closed when the host is.
func (h *host) listen(name, address string) (net.Listener, error) {
	if inherited, found := h.sockets.take(name); found {
		if addressOf(inherited) != address {
			h.log.Info().Str(name, addressOf(inherited)).Str("ignored", address).Msg("systemd's socket takes the place of the flag's address")
		}
		return inherited, nil
	}
	var listener net.Listener
	var err error
	if path, isUnix := strings.CutPrefix(address, "unix:"); isUnix {
		listener, err = listenUnix(path)
	} else if address == "" {
		err = errors.New("the address is empty") // which net.Listen takes as any port on every interface
	} else {
		listener, err = net.Listen("tcp", address)
	}
	if err != nil {
		return nil, fmt.Errorf("--%s %s: %w", strings.ReplaceAll(name, "_", "-"), address, err)
	}
	h.listeners = append(h.listeners, listener)
	return listener, nil
}

// wantsListener says whether an optional listener has an address from its flag, or a socket from systemd.
func (h *host) wantsListener(name, address string) bool {
	return address != "" || h.sockets.placed[name] != nil
}

// listenUnix replaces a socket that a killed daemon left. Any local user may connect, as on loopback: the
// socket's folder can narrow that.
func listenUnix(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if c, err := net.Dial("unix", path); err == nil {
			_ = c.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path) // if it stays, Listen says so
		}
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// addressOf writes a listener's real address as the flags take it.
func addressOf(listener net.Listener) string {
	if listener.Addr().Network() == "unix" {
		return "unix:" + listener.Addr().String()
	}
	return listener.Addr().String()
}

// isLocal says whether only this machine can reach a listener.
func isLocal(listener net.Listener) bool {
	tcp, isTCP := listener.Addr().(*net.TCPAddr)
	return !isTCP || tcp.IP.IsLoopback()
}
