package identity

import "testing"

func FuzzParsePrefix(f *testing.F) {
	for _, seed := range []string{" 203.0.113.7/24", "::ffff:10.1.2.3/104", "64:ff9b::1.2.3.4", "fe80::1%eth0", "2001:db8::/0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if prefix, err := ParsePrefix(text); err == nil {
			if again, err := ParsePrefix(prefix.String()); err != nil || again != prefix || prefix != prefix.Masked() {
				t.Errorf("%q reads as %v, which reads as %v, %v", text, prefix, again, err)
			}
		}
	})
}
