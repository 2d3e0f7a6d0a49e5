package billing

import (
	"bytes"
	"testing"

	"github.com/limiterd/limiterd/engine/usage"
)

// A stored record that can be read is stored again with nothing lost.
func FuzzRevision(f *testing.F) {
	f.Add((&Revision{PeriodSummary: PeriodSummary{Period: usage.Month(1), Revision: 2, Requests: 900, Pricing: Pricing{Price: "49.90"}}}).encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		revision, _, err := decodeRevision(usage.Month(1), data)
		if err != nil {
			return
		}
		stored := revision.encode()
		if again, _, err := decodeRevision(usage.Month(1), stored); err != nil || !bytes.Equal(again.encode(), stored) || again.Requests != revision.Requests {
			t.Errorf("%+v comes back as %+v, %v", revision, again, err)
		}
	})
}

func FuzzOrigins(f *testing.F) {
	f.Add(encodeOrigins([]usage.OriginCount{{ID: "ci", Requests: 7, Denied: -1}, {Kind: 1, Requests: 1}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		origins, err := decodeOrigins(1, data)
		if err != nil {
			return
		}
		stored := encodeOrigins(origins)
		if again, err := decodeOrigins(1, stored); err != nil || !bytes.Equal(encodeOrigins(again), stored) {
			t.Errorf("%+v comes back as %+v, %v", origins, again, err)
		}
	})
}
