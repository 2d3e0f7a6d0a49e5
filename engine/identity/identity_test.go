package identity

import (
	"net/netip"
	"testing"
	"time"
)

type trusting []netip.Prefix

func (t trusting) Trusts(addr netip.Addr) bool {
	for _, prefix := range t {
		if prefix.Contains(addr) {
			return true
		}
	}
	return false
}
func (trusting) CustomerAt(netip.Addr) (_, _ string, _ bool)   { return "", "", false }
func (trusting) TokenOwner([32]byte, time.Time) (Holder, bool) { return Holder{}, false }
func (trusting) HasCustomer(id string) bool                    { return id == "acme" }
func (trusting) HasTier(id string) bool                        { return id == "free" || id == "pro" }
func (trusting) ClientIPHeader() string                        { return "X-Forwarded-For" }
func (trusting) IPv6Prefix() int                               { return 64 }

func TestParseAddr(t *testing.T) {
	for text, want := range map[string]string{
		"203.0.113.7": "203.0.113.7", "\t203.0.113.7:50001": "203.0.113.7", "::ffff:203.0.113.7": "203.0.113.7",
		"[::ffff:203.0.113.7]:80": "203.0.113.7", "64:ff9b::203.0.113.7": "203.0.113.7", "[2001:DB8::1]": "2001:db8::1",
		"[fe80::1%eth0]:443": "fe80::1", "fe80::1%eth0": "fe80::1", "::1": "::1",
		"": "", "unknown": "", "203.0.113": "", "203.0.113.7:x": "", "203.0.113.7:": "", "203.0.113.7/32": "", "010.0.0.1": "",
		"[::1": "", "[::1]x": "", "[::1]:99999": "", "203.0.113.7%eth0": "",
	} {
		if addr, ok := ParseAddr(text); ok != (want != "") || ok && addr.String() != want {
			t.Errorf("ParseAddr(%q) = %v, %v; want %q", text, addr, ok, want)
		}
	}
}

func TestParsePrefix(t *testing.T) {
	for text, want := range map[string]string{
		"192.0.2.77/24": "192.0.2.0/24", "192.0.2.1": "192.0.2.1/32", "2001:db8::1": "2001:db8::1/128",
		"::ffff:192.0.2.0/120": "192.0.2.0/24", "64:ff9b::192.0.2.1": "192.0.2.1/32",
		"192.0.2.0/x": "", "192.0.2.0/": "", "192.0.2.0/33": "", "example.com": "", "": "",
	} {
		if prefix, err := ParsePrefix(text); (err == nil) != (want != "") || err == nil && prefix.String() != want {
			t.Errorf("ParsePrefix(%q) = %v, %v; want %q", text, prefix, err, want)
		}
	}
}

func TestClientAddr(t *testing.T) {
	proxies := trusting{netip.MustParsePrefix("10.0.0.0/8")}
	for _, c := range []struct{ peer, header, want string }{
		{"10.0.0.1", "", "10.0.0.1"},
		{"198.51.100.1", "203.0.113.7", "198.51.100.1"},
		{"10.0.0.1", "192.0.2.9, 203.0.113.7:50001, 10.0.0.2", "203.0.113.7"},
		{"10.0.0.1", "10.0.0.3,10.0.0.2", "10.0.0.3"},
		{"10.0.0.1", "203.0.113.7, unknown, 10.0.0.2", "10.0.0.2"},
		{"10.0.0.1", "<script>", "10.0.0.1"},
		{"10.0.0.1", "203.0.113.7,, ::ffff:10.0.0.2,", "203.0.113.7"},
		{"10.0.0.1", `for=192.0.2.9, proto=https; For="[2001:db8::1]:80"`, "2001:db8::1"},
		{"10.0.0.1", `for=192.0.2.50;host="x,for=198.51.100.3"`, "192.0.2.50"},
		{"10.0.0.1", `host="x;for=198.51.100.3";for=192.0.2.50;by="\",for=198.51.100.4\\"`, "192.0.2.50"},
		{"10.0.0.1", `for=198.51.100.3;host="open, for="192.0.2.50:_p", for=10.0.0.2`, "192.0.2.50"},
		{"10.0.0.1", `for=198.51.100.3, proto=https`, "10.0.0.1"},
	} {
		if got := ClientAddr(netip.MustParseAddr(c.peer), c.header, proxies); got.String() != c.want {
			t.Errorf("%q from %s: got %s, want %s", c.header, c.peer, got, c.want)
		}
	}
}

type behindCloudFront struct{ trusting }

func (behindCloudFront) ClientIPHeader() string { return "cloudfront-viewer-address" }

func TestCloudFrontsAddressEndsInAPort(t *testing.T) {
	proxies := behindCloudFront{trusting{netip.MustParsePrefix("10.0.0.0/8")}}
	for header, want := range map[string]string{
		"2001:db8:7:8:a:b:c:d:51234": "2001:db8:7:8:a:b:c:d", "2001:db8::5:6:7:8:1234": "2001:db8::5:6:7:8",
		"[2001:db8::1]:443": "2001:db8::1", "198.51.100.10:46532": "198.51.100.10", "198.51.100.10": "198.51.100.10",
	} {
		if got := ClientAddr(netip.MustParseAddr("10.0.0.1"), header, proxies); got.String() != want {
			t.Errorf("%q gives %s, want %s", header, got, want)
		}
	}
}

func TestASiteSharesItsGroupWithItsSessionsAndSubnets(t *testing.T) {
	chain := Chain{Directory: trusting{}}
	sessions := map[ID]bool{}
	for _, text := range []string{"203.0.113.7", "203.0.113.8", "2001:db8:1:2::1", "2001:db8:2:2::1"} {
		for _, cookie := range []string{"", "a", "b"} {
			var caller Caller
			chain.Identify(time.Time{}, &Evidence{Peer: netip.MustParseAddr(text), Session: cookie}, &caller)
			_, _, group := caller.ID.Digest()
			if _, _, want := new(SiteOf(caller.Addr)).Digest(); group != want || sessions[caller.ID] {
				t.Errorf("%s with cookie %q: %s is in group %d, not %d, or is not its own caller", text, cookie, caller.ID, group, want)
			}
			sessions[caller.ID] = true
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"ip:203.0.113.7", "ip:2001:db8::/64", "ip:::1", "session:00ff00ff00ff00ff", "descriptor:00ff00ff00ff00ff", "publisher:a:b", "customer:acme", "ip:10.0.0.0/8"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if id, err := Parse(text); err == nil {
			if again, err := Parse(id.String()); err != nil || again != id {
				t.Errorf("%q reads as %s, which reads as %s, %v", text, id, again, err)
			}
		}
	})
}

func FuzzClientAddr(f *testing.F) {
	f.Add(`192.0.2.9, for="[::ffff:10.0.0.1%x]:80";by=x,,10.0.0.2:1`)
	f.Fuzz(func(t *testing.T, header string) {
		proxies := trusting{netip.MustParsePrefix("10.0.0.0/8")}
		if got := ClientAddr(netip.MustParseAddr("10.0.0.1"), header, proxies); !got.IsValid() || got != Canonical(got) {
			t.Errorf("%q gives %v", header, got)
		}
		if got := ClientAddr(netip.MustParseAddr("10.0.0.1"), header+",203.0.113.7", proxies); got.String() != "203.0.113.7" {
			t.Errorf("%q, written by the client, made it %v", header, got)
		}
	})
}

func FuzzIPv4(f *testing.F) {
	for _, seed := range []string{"0.9.10.99", "100.249.250.255", "256.1.1.1", "260.1.1.1", "1.1.1.01", "1.1.1.1000", "1.1.1.", "1.1.1.1.1", "1..1.1", "1.1.1./"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, _ := netip.ParseAddr(text)
		if got, ok := parseIPv4(text); ok != want.Is4() || ok && (uint64(got) != Address(want, 0).Lo || string(appendIPv4(nil, got)) != text) {
			t.Errorf("%q gives %x, %v; netip gives %v", text, got, ok, want)
		}
	})
}
