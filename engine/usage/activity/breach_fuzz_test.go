package activity

import (
	"testing"
	"time"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
)

func FuzzBreach(f *testing.F) {
	key, seed := encodeBreach(&engine.Breach{Time: time.Unix(1_800_000_000, 0), Identity: identity.Customer("acme"), LimitName: "tier", Count: 3}, 1)
	f.Add(seed)
	read := func(data []byte) (StoredBreach, error) {
		raw, err := readBreach(key, data)
		if err != nil {
			return StoredBreach{}, err
		}
		return raw.decode()
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if breach, err := read(data); err == nil {
			_, stored := encodeBreach(&breach.Breach, 1)
			if again, err := read(stored); err != nil || again.Breach != breach.Breach {
				t.Errorf("%+v comes back as %+v, %v", breach, again, err)
			}
		}
	})
}
