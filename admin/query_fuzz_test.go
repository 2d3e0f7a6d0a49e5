package admin

import (
	"fmt"
	"testing"
	"time"
)

// What a query's parsers accept reads the same when it is written out again.
func FuzzQueryValues(f *testing.F) {
	for _, seed := range []string{"2026-02", "2026-02-20t14:05:00 01:00", "[2001:db8::1]:443", " ip:2001:db8::/64", "491000 12 ip:203.0.113.7", "1 2 "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if moment, err := parseMoment("from", text); err == nil && moment.UTC().Year() >= 0 && moment.UTC().Year() <= 9999 {
			if again, err := parseMoment("from", moment.UTC().Format(time.RFC3339Nano)); err != nil || !again.Equal(moment) {
				t.Errorf("%q reads as %v, which reads as %v, %v", text, moment, again, err)
			}
		}
		if address, err := parsePastedAddress(text); err == nil {
			if again, err := parsePastedAddress(address.String()); err != nil || again != address {
				t.Errorf("%q reads as %v, which reads as %v, %v", text, address, again, err)
			}
		}
		if hour, count, err := parseRank(text); err == nil {
			againHour, again, err := parseRank(fmt.Sprintf("%d %d %s", hour, count.Requests, count.Identity))
			if err != nil || againHour != hour || *again != *count {
				t.Errorf("%q reads as %v, which reads as %v, %v", text, count, again, err)
			}
		}
	})
}
