package auth

import (
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
)

const ticketLife = 24 * time.Hour

// ErrBadTicket is the error for a one-time link that does not work.
var ErrBadTicket = errors.New("this link has been used, has expired, or is from before a restart")

// ticket is the secret of a one-time link. It is never stored. The zero ticket matches nothing.
type ticket struct {
	session
	name string
}

func newTicket(name string) (ticket, string) {
	secret := rand.Text()
	return ticket{session{digestOf(secret), time.Now().Add(ticketLife)}, name}, secret
}

func (t ticket) matches(secret string) bool { return t.Digest == digestOf(secret) && !t.expired() }

// OfferSetup returns a new secret for Setup, in place of any earlier one. Once there is an admin it gives a conflict.
func (r *Registry) OfferSetup() (secret string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.admins() > 0 {
		return "", policy.Conflict("", "there is an admin already; add another, or set a new password, with `limiterd admins`")
	}
	r.setup, secret = newTicket("")
	return secret, nil
}

// Setup makes the first admin, and signs them in.
func (r *Registry) Setup(secret, name, passwordText string) (Grant, error) {
	r.mu.Lock()
	offered := r.setup.matches(secret) // before hashing, which a stranger must not be able to cause
	r.mu.Unlock()
	if !offered {
		return Grant{}, ErrBadTicket
	}
	rec, err := r.newRecord(name, passwordText, Admin)
	if err != nil {
		return Grant{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.setup.matches(secret) {
		return Grant{}, ErrBadTicket
	}
	if err := r.add(rec.Name, rec); err != nil {
		return Grant{}, err
	}
	return r.grant(rec), nil
}

// OfferSignIn returns a secret that Redeem takes once, in place of an account's password.
func (r *Registry) OfferSignIn(name string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	t, secret := newTicket(fold(name))
	r.tickets = append(r.tickets, t)
	return secret
}

// Redeem signs in with a secret from OfferSignIn.
func (r *Registry) Redeem(secret string) (Grant, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.tickets, func(t ticket) bool { return t.matches(secret) })
	if i < 0 || r.records[r.tickets[i].name] == nil {
		return Grant{}, ErrBadTicket
	}
	rec := r.records[r.tickets[i].name]
	r.tickets = slices.Delete(r.tickets, i, i+1)
	return r.grant(rec), nil
}
