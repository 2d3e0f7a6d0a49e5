package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/limit"
)

const (
	maxGuessers = 10_000
	maxWaiting  = 32 // attempts from new browsers that queue for their hash
)

// TooManyError refuses a sign-in without looking at its password.
type TooManyError struct{ Seconds int64 }

func (e *TooManyError) Error() string {
	return fmt.Sprintf("too many sign-in attempts; try again in %s", time.Duration(e.Seconds)*time.Second)
}

// guesses limits wrong passwords, for each site and for each name. One site
// cannot use up a name's allowance. Several can, so a browser that has signed
// in before has an allowance of its own, which no stranger can touch.
type guesses struct {
	perSource, perName *counter.Limit
	strangers, known   *counter.Table
	now                func() time.Time
	start              time.Time
	waiting            atomic.Int32

	// turn is held from the look at the limits, through the hash, to the charge,
	// so parallel guesses gain nothing and a right password costs nothing.
	turn sync.Mutex
}

func newGuesses(now func() time.Time) *guesses {
	return &guesses{
		perSource: counter.NewWindow("sign-in source", limit.Window{Count: 10, Seconds: 15 * 60}),
		perName:   counter.NewWindow("sign-in name", limit.Window{Count: 30, Seconds: 15 * 60}),
		strangers: counter.NewTable(maxGuessers, counter.NewSeed()),
		known:     counter.NewTable(maxGuessers, counter.NewSeed()),
		now:       now,
		start:     now(),
	}
}

func (g *guesses) try(name string, stored password, a Attempt) error {
	// The salt is part of the key, so that a new password lifts the block on its name.
	table, charges := g.strangers, []counter.Charge{
		{Key: keyOf(identity.SiteOf(a.From).String()), Limit: g.perSource},
		{Key: keyOf(string(stored.Salt) + " " + name), Limit: g.perName},
	}
	if stored.knowsDevice(a.Device) {
		table, charges = g.known, []counter.Charge{{Key: keyOf(a.Device), Limit: g.perSource}}
	}
	if err := g.charge(table, charges, true); err != nil {
		return err
	}
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) > maxWaiting && table == g.strangers {
		return &TooManyError{Seconds: 1}
	}
	g.turn.Lock()
	defer g.turn.Unlock()
	if err := g.charge(table, charges, true); err != nil {
		return err
	}
	if stored.matches(a.Password) {
		return nil
	}
	_ = g.charge(table, charges, false) // it had room a moment ago, in this same turn
	return ErrWrongPassword
}

func (g *guesses) charge(table *counter.Table, charges []counter.Charge, peek bool) error {
	requests := []counter.Request{{Charges: charges, Cost: 1, Peek: peek}}
	table.Charge(g.start.UnixMicro()+g.now().Sub(g.start).Microseconds(), requests)
	if requests[0].Allowed {
		return nil
	}
	refusal := new(TooManyError)
	for i := range charges {
		if charges[i].Denies() {
			refusal.Seconds = max(refusal.Seconds, charges[i].WaitSeconds())
		}
	}
	return refusal
}

func keyOf(text string) counter.Key {
	sum := sha256.Sum256([]byte(text))
	return counter.Key{Hi: binary.BigEndian.Uint64(sum[:]), Lo: binary.BigEndian.Uint64(sum[8:]), Tag: 1}
}

// deviceProof signs a nonce with the password's hash, so a new password voids it.
func (p password) deviceProof(nonce string) string {
	mac := hmac.New(sha256.New, p.Hash)
	_, _ = mac.Write([]byte(nonce)) // cannot fail
	return nonce + "." + hex.EncodeToString(mac.Sum(nil))
}

func (p password) knowsDevice(proof string) bool {
	nonce, _, _ := strings.Cut(proof, ".")
	return p.Hash != nil && hmac.Equal([]byte(proof), []byte(p.deviceProof(nonce)))
}
