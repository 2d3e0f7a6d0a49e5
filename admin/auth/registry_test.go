package auth

import (
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
)

const goodPassword = "caf\u00e9 au lait"

type fullableStore struct{ failure error }

func (s *fullableStore) Load() ([][]byte, error) { return nil, nil }

func (s *fullableStore) Save(string, []byte, ...policy.AuditEntry) error { return s.failure }

// registryWithAnn has one admin, whose hash is cheap to check.
func registryWithAnn(t *testing.T, store Store) *Registry {
	r, err := Load(store, time.Now, true)
	if err != nil {
		t.Fatal(err)
	}
	cheap := password{Passes: 1, MemoryKiB: 8, Salt: []byte("salt")}
	cheap.Hash = cheap.derive(goodPassword)
	r.records["ann"] = &record{Account: Account{Name: "ann", Role: Admin}, Password: cheap}
	return r
}

func from(site int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(site)}) }

func refused(_ Grant, err error) bool { return errors.As(err, new(*TooManyError)) }

func TestParallelGuessesGainNothing(t *testing.T) {
	r := registryWithAnn(t, new(fullableStore))
	var group sync.WaitGroup
	var checked atomic.Int32
	for i := range 200 {
		group.Go(func() {
			inOneSite := netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 7: byte(i)})
			if !refused(r.SignIn(Attempt{Name: "ann", Password: "wrong", From: inOneSite})) {
				checked.Add(1)
			}
		})
	}
	group.Wait()
	if checked.Load() != 10 {
		t.Errorf("%d guesses were checked", checked.Load())
	}
}

func TestStrangersCannotLockTheOwnerOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := registryWithAnn(t, new(fullableStore))
		owner := Attempt{Name: "ANN", Password: "cafe\u0301 au lait", From: from(200)}
		earlier, err := r.SignIn(owner)
		if err != nil {
			t.Fatal(err)
		}
		guess := func() {
			for site := range 40 {
				if got := refused(r.SignIn(Attempt{Name: "ann", Password: "wrong", From: from(site), Device: "made.up"})); got != (site >= 30) {
					t.Fatalf("guess %d refused: %v", site, got)
				}
			}
		}
		guess()
		known := owner
		known.Device = earlier.Device
		if _, err := r.SignIn(known); err != nil || !refused(r.SignIn(owner)) {
			t.Fatalf("a known browser got %v, or a new one got in", err)
		}
		time.Sleep(16 * time.Minute)
		guess()
		if _, err := r.Update("cli", "ann", Edit{Password: new(goodPassword)}); err != nil {
			t.Fatal(err)
		}
		if _, err := r.SignIn(owner); err != nil {
			t.Errorf("after a reset: %v", err)
		}
	})
}

func TestLinksAndSessionsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := registryWithAnn(t, new(fullableStore))
		link, _ := r.OfferSignIn("ann")
		grant, err := r.Redeem(link)
		if _, again := r.Redeem(link); err != nil || !errors.Is(again, ErrBadLink) {
			t.Fatalf("a link gave %v, then %v", err, again)
		}
		late, _ := r.OfferSignIn("ann")
		time.Sleep(SessionLife - time.Second)
		if _, err := r.Redeem(late); err == nil {
			t.Error("an old link worked")
		}
		_, before := r.Session(grant.Session)
		time.Sleep(time.Second)
		if _, after := r.Session(grant.Session); !before || after {
			t.Errorf("the session worked before its end: %v, and at it: %v", before, after)
		}
	})
}

func TestFullDiskRefusesChangesButNotSignIn(t *testing.T) {
	store := &fullableStore{failure: errors.New("disk full")}
	r := registryWithAnn(t, store)
	if _, err := r.Create("ann", "bob", goodPassword, Viewer); !errors.Is(err, store.failure) || len(r.List()) != 1 {
		t.Errorf("got %v, and %v", err, r.List())
	}
	grant, err := r.SignIn(Attempt{Name: "ann", Password: goodPassword, From: from(1)})
	if _, ok := r.Session(grant.Session); !ok {
		t.Errorf("no session: %v", err)
	}
}
