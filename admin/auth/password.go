package auth

import (
	"crypto/rand"
	"crypto/subtle"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/limiterd/limiterd/engine/policy"
)

const minPassword, maxPassword = 10, 256 // characters

// password is an Argon2id hash with its parameters, so that they can rise later.
// The zero value is no password, and matches none.
type password struct {
	Passes    uint32 `json:"passes"`
	MemoryKiB uint32 `json:"memory_kib"`
	Salt      []byte `json:"salt"`
	Hash      []byte `json:"hash"`
}

// salted returns fresh parameters, with no hash.
func salted() password { return password{Passes: 2, MemoryKiB: 19 << 10, Salt: []byte(rand.Text())} }

// hashPassword takes its turn with sign-ins, so only one hash's memory is in use at a time.
func (r *Registry) hashPassword(text string) (password, error) {
	if n := utf8.RuneCountInString(text); n < minPassword || n > maxPassword {
		return password{}, policy.Invalid("password", "must have %d to %d characters", minPassword, maxPassword)
	}
	r.guesses.turn.Lock()
	defer r.guesses.turn.Unlock()
	p := salted()
	p.Hash = p.derive(text)
	return p, nil
}

// matches takes as long without a password as with one, so its time does not show which names exist.
func (p password) matches(text string) bool {
	if p.Hash == nil {
		p = salted()
	}
	return subtle.ConstantTimeCompare(p.derive(text), p.Hash) == 1
}

// derive normalises first: keyboards differ in how they spell an accented letter.
func (p password) derive(text string) []byte {
	return argon2.IDKey(norm.NFKC.Bytes([]byte(text)), p.Salt, p.Passes, p.MemoryKiB, 1, 32)
}
