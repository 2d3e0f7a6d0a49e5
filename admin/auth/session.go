package auth

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/netip"
	"slices"
	"time"
)

const (
	// SessionLife is how long a sign-in lasts.
	SessionLife = 7 * 24 * time.Hour
	maxSessions = 20 // of one account; the oldest makes way
)

// ErrWrongPassword does not say whether the name exists.
var ErrWrongPassword = errors.New("the name or the password is wrong")

// session is a sign-in. Only the browser has its secret.
type session struct {
	Digest  string    `json:"sha256"`
	Expires time.Time `json:"expires"`
}

// Attempt is a sign-in with a password.
type Attempt struct {
	Name, Password string
	From           netip.Addr
	Device         string // from an earlier Grant, if the browser has one
}

// Grant is a successful sign-in.
type Grant struct {
	Account
	Session string // the secret that Session and SignOut take
	Device  string // proof for later attempts that this browser has known the password
}

// SignIn checks a password. Its errors are ErrWrongPassword and *TooManyError.
func (r *Registry) SignIn(a Attempt) (Grant, error) {
	name := fold(a.Name)
	var stored password
	r.mu.Lock()
	if rec := r.records[name]; rec != nil {
		stored = rec.Password
	}
	r.mu.Unlock()
	if err := r.guesses.try(name, stored, a); err != nil {
		return Grant{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	rec := r.records[name]
	if rec == nil || !bytes.Equal(rec.Password.Hash, stored.Hash) { // changed meanwhile
		return Grant{}, ErrWrongPassword
	}
	return r.grant(rec), nil
}

func (r *Registry) grant(before *record) Grant {
	secret, after := rand.Text(), *before
	after.Sessions = append(before.sessionsExcept(session.expired), session{digestOf(secret), time.Now().Add(SessionLife).UTC()})
	after.Sessions = after.Sessions[max(len(after.Sessions)-maxSessions, 0):]
	if r.save(&after) != nil {
		// An admin must be able to look in while the disk is full. This session lasts until a restart.
		r.records[after.Name] = &after
	}
	return Grant{after.Account, secret, after.Password.deviceProof(rand.Text())}
}

// Session returns the account that a session's secret belongs to.
func (r *Registry) Session(secret string) (Account, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if rec := r.holder(digestOf(secret)); rec != nil {
		return rec.Account, true
	}
	return Account{}, false
}

// SignOut ends a session. After an error it has ended too, but a restart would bring it back.
func (r *Registry) SignOut(secret string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	digest := digestOf(secret)
	before := r.holder(digest)
	if before == nil {
		return nil
	}
	after := *before
	after.Sessions = before.sessionsExcept(func(s session) bool { return s.Digest == digest })
	r.records[after.Name] = &after
	return r.save(&after)
}

func (r *Registry) holder(digest string) *record {
	for _, rec := range r.records {
		if slices.ContainsFunc(rec.Sessions, func(s session) bool { return s.Digest == digest && !s.expired() }) {
			return rec
		}
	}
	return nil
}

func (rec *record) sessionsExcept(drop func(session) bool) []session {
	return slices.DeleteFunc(slices.Clone(rec.Sessions), drop)
}

func (s session) expired() bool { return !time.Now().Before(s.Expires) }

// digestOf is what is kept of a random secret. Comparing digests leaks nothing about it through timing.
func digestOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
