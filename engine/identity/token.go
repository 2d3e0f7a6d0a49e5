package identity

import (
	"crypto/sha256"
	"time"
	"unsafe"
)

// HashToken is all that is ever kept of a token.
func HashToken(secret string) [32]byte { return hashText(secret) }

// hashText hashes without the copy that a conversion to []byte would allocate.
func hashText(text string) [32]byte {
	return sha256.Sum256(unsafe.Slice(unsafe.StringData(text), len(text)))
}

// Holder is who holds a registered token.
type Holder struct {
	ID      ID
	Tier    string // a publisher's, or empty
	TokenID string
}

// Claims is what a verified token says of its bearer. It names a publisher, a customer or both.
type Claims struct {
	Publisher, Customer, Tier string
}

// Verifier checks tokens that are not in the Directory. It must not keep the token, or wait for the network.
type Verifier interface {
	Verify(token string, now time.Time) (Claims, bool)
	// ReportUnknown hears of a claim that names a "customer" or a "tier" which the Directory does not have.
	ReportUnknown(kind, id string)
}

// byCredential ignores a token that does not verify: made-up tokens must neither make new callers nor hide a good one.
func (c *Chain) byCredential(now time.Time, e *Evidence, caller *Caller) bool {
	switch {
	case e.Customer != "" && c.Directory.HasCustomer(e.Customer):
		caller.ID = Customer(e.Customer)
		return true
	case e.Publisher != "":
		caller.ID = Publisher(e.Publisher)
		return true
	case e.Token != "" && c.byToken(now, e.Token, caller):
		return true
	}
	for _, token := range e.MoreTokens {
		if c.byToken(now, token, caller) {
			return true
		}
	}
	return false
}

func (c *Chain) byToken(now time.Time, token string, caller *Caller) bool {
	if holder, ok := c.Directory.TokenOwner(HashToken(token), now); ok {
		caller.ID, caller.Tier, caller.Origin = holder.ID, holder.Tier, Origin{Kind: OriginToken, ID: holder.TokenID}
		return true
	}
	if c.Verifier == nil {
		return false
	}
	claims, ok := c.Verifier.Verify(token, now)
	return ok && c.byClaims(claims, caller)
}

func (c *Chain) byClaims(claims Claims, caller *Caller) bool {
	if claims.Customer != "" {
		if c.Directory.HasCustomer(claims.Customer) {
			caller.ID = Customer(claims.Customer)
			return true
		}
		c.Verifier.ReportUnknown("customer", claims.Customer)
	}
	if claims.Publisher == "" {
		return false
	}
	caller.ID = Publisher(claims.Publisher)
	if claims.Tier != "" && c.Directory.HasTier(claims.Tier) {
		caller.Tier = claims.Tier
	} else if claims.Tier != "" {
		c.Verifier.ReportUnknown("tier", claims.Tier)
	}
	return true
}

// chooseTier prefers the tier that the app names to the token's. A customer's tier is in its own record.
func (c *Chain) chooseTier(e *Evidence, caller *Caller) {
	switch {
	case caller.ID.Kind != KindPublisher:
		caller.Tier = ""
	case e.Tier != "" && c.Directory.HasTier(e.Tier):
		caller.Tier = e.Tier
	}
}
