package usage

import "github.com/limiterd/limiterd/engine/identity"

// An hour's counts are split into parts, each small enough to be locked, sorted or rewritten in a moment. The first
// parts are the groups, which hold customers and publishers. The others hold addresses and sessions. The split is
// part of the stored format.
//
// Refunds are counted like requests, in parts of their own: those of part p are in part PartCount+p. Readers subtract
// them. So nothing that is sent or stored is negative, and a refund may arrive before the request that it is for.
const (
	GroupCount     = 64
	anonymousBits  = 9
	AnonymousParts = 1 << anonymousBits
	PartCount      = GroupCount + AnonymousParts
)

// StoredIdentities is how many addresses and sessions a finished hour keeps, and how many publishers.
const StoredIdentities = 1_000_000

// GroupOf returns the group of a customer or a publisher, by the hash FNV-1a.
func GroupOf(name string) int {
	hash := uint32(2166136261)
	for i := range len(name) {
		hash = (hash ^ uint32(name[i])) * 16777619
	}
	return int((hash ^ hash>>16) % GroupCount)
}

// PartOf returns the part that counts an identity.
func PartOf(id *identity.ID) int {
	if !id.Anonymous() {
		return GroupOf(id.Name)
	}
	const spread = 0x9e3779b97f4a7c15
	hash := (id.Hi*spread ^ id.Lo) * spread
	return GroupCount + int((hash^hash>>32)*spread>>(64-anonymousBits))
}

// ShareOf returns how many of some identities one of so many parts must have room for. It leaves enough to spare
// that chance does not fill a part early.
func ShareOf(identities, parts int) int { return identities/parts*21/20 + 128 }
