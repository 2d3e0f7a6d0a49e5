package auth

import (
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
)

const linkLife = 24 * time.Hour

// ErrBadLink is the error for a one-time link that does not work.
var ErrBadLink = errors.New("this link has been used, has expired, or is from before a restart")

// link is the secret of a one-time link. It is never stored. The zero link matches nothing.
type link struct {
	session
	name string
}

func (r *Registry) newLink(name string) (link, string) {
	secret := rand.Text()
	return link{session{Digest: digestOf(secret), Expires: r.now().Add(linkLife)}, name}, secret
}

// OfferSetup returns a new secret for Setup, in place of any earlier one. Once there is an admin it gives a conflict.
func (r *Registry) OfferSetup() (secret string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.admins() > 0 {
		return "", policy.Conflict("", "there is an admin already; add another, or set a new password, with `limiterd admins`")
	}
	r.setup, secret = r.newLink("")
	return secret, nil
}

// Setup makes the first admin, and signs them in.
func (r *Registry) Setup(secret, name, passwordText string) (Grant, error) {
	r.mu.Lock()
	offered := r.setup.is(digestOf(secret), r.now()) // before hashing, which a stranger must not be able to cause
	r.mu.Unlock()
	if !offered {
		return Grant{}, ErrBadLink
	}
	rec, err := r.newRecord(name, passwordText, Admin)
	if err != nil {
		return Grant{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.setup.is(digestOf(secret), r.now()) {
		return Grant{}, ErrBadLink
	}
	if err := r.add(rec.Name, rec); err != nil {
		return Grant{}, err
	}
	return r.grant(rec, true), nil
}

// OfferSignIn returns a secret that Redeem takes once, in place of an account's password. An earlier one stops working.
func (r *Registry) OfferSignIn(name string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rec, err := r.find(name)
	if err != nil {
		return "", err
	}
	r.dropLinks(rec.Name)
	offered, secret := r.newLink(rec.Name)
	r.links = append(r.links, offered)
	return secret, nil
}

func (r *Registry) dropLinks(name string) {
	r.links = slices.DeleteFunc(r.links, func(l link) bool { return l.name == name })
}

// Redeem signs in with a secret from OfferSignIn.
func (r *Registry) Redeem(secret string) (Grant, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.links, func(l link) bool { return l.is(digestOf(secret), r.now()) })
	if i < 0 {
		return Grant{}, ErrBadLink
	}
	rec := r.records[r.links[i].name]
	r.dropLinks(rec.Name)
	return r.grant(rec, true), nil
}
