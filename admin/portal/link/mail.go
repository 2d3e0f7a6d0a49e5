package link

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
)

// ForMail returns the URL for the mail about an event: the same one for each attempt, and "" once the link has been
// revoked or the customer deleted. The secret is not stored, so it is derived from a key that is kept apart from the
// store. Under another key the link gets a new secret.
func (g *Registry) ForMail(key []byte, customer, eventID string) (string, error) {
	mac := hmac.New(sha256.New, key)
	_, _ = mac.Write([]byte(customer + " " + eventID)) // a hash never fails
	secret := SecretPrefix + hex.EncodeToString(mac.Sum(nil)[:16])

	g.writing.Lock()
	defer g.writing.Unlock()
	r := &record{Link: g.newLink(digestOf(eventID)[:16], customer), Digest: digestOf(secret)}
	r.Event = eventID
	switch old := g.byCustomer[customer][r.ID]; {
	case old != nil && old.Revoked, !g.config.Policy().HasCustomer(customer):
		return "", nil
	case old != nil && old.Digest == r.Digest && old.works(r.Created):
	default:
		if err := g.save(r); err != nil {
			return "", err
		}
	}
	return g.urlOf(secret), nil
}
