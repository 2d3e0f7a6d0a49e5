// Package activity keeps what every caller did, billed or not: its counts for each hour, its breaches, the addresses
// that it called from, and when each token was last used. All of it is bounded, because anyone can invent callers.
package activity

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

const (
	namedCountsTable     usage.Table = "usage_counts_named"        // hour, part: counts of customers and publishers
	anonymousCountsTable usage.Table = "usage_counts_anonymous"    // hour, part: counts of addresses and sessions
	crowdedTable         usage.Table = "usage_counts_crowded"      // hour: a mark that it may have too many anonymous counts
	customerBreachTable  usage.Table = "usage_breaches_named"      // time, serial number: a breach; in format 1, publishers' too
	publisherBreachTable usage.Table = "usage_breaches_publishers" // likewise
	anonymousBreachTable usage.Table = "usage_breaches_anonymous"  // likewise
	sightingsTable       usage.Table = "usage_sightings"           // hour, part: sightings
	tokenUsesTable       usage.Table = "usage_token_uses"          // token's id: the second of its latest use
)

// Log stores callers' activity and answers questions about it. Its answers include what its own node has counted but
// not yet stored. It is safe for concurrent use.
type Log struct {
	db            *tables.DB
	policy        func() *policy.Policy
	maxIdentities int
	tokensSwept   atomic.Int64 // the day on which the uses of revoked tokens were last deleted
}

// NewLog returns the Log of a database. A running hour keeps up to maxIdentities callers, or a million if that is more.
func NewLog(db *tables.DB, currentPolicy func() *policy.Policy, maxIdentities int) *Log {
	return &Log{db: db, policy: currentPolicy, maxIdentities: max(maxIdentities, usage.StoredIdentities)}
}

// Add stores a batch's hourly counts, breaches, sightings and uses of tokens. It implements commit.Writer.
func (l *Log) Add(tx *tables.Tx, batch *usage.Batch) error {
	return cmp.Or(l.addCounts(tx, batch.Counts), addBreaches(tx, batch.Breaches), addSightings(tx, batch.Sightings), addTokenUses(tx, batch.TokenUses))
}

// Run applies retention until ctx ends.
func (l *Log) Run(ctx context.Context) {
	l.db.Repeat(ctx, "retention", usage.RetryInterval, func(now time.Time) error { return l.ApplyRetention(ctx, now) })
}
