package socket

import "testing"

func TestAPeerWithNoAddressIsLoopback(t *testing.T) {
	for remoteAddr, want := range map[string]string{
		"": "127.0.0.1", "@": "127.0.0.1", "/run/client.sock": "127.0.0.1",
		"203.0.113.7:1": "203.0.113.7", "[::ffff:203.0.113.7]:1": "203.0.113.7", "[fe80::1%eth0]:1": "fe80::1",
	} {
		if got := Peer(remoteAddr).String(); got != want {
			t.Errorf("%q is %s, want %s", remoteAddr, got, want)
		}
	}
}
