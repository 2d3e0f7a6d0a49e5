// Package billing keeps what customers are billed on: their 5-minute samples, the p95 of each day and month, and
// every revision of those.
//
// Customers are split by a hash of their id into groups (usage.GroupOf), which are stored and closed together.
// A batch's samples first go to the journal (add.go). When their day has ended they move to the archive (journal.go),
// and the day and then its month are closed: ranked, and stored as final (close.go, closing.go). If samples of a
// closed period change, it is closed again as a new revision (revision.go). Reads are in history.go.
package billing

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

const (
	journalTable    usage.Table = "usage_journal"       // slot, group: packed samples, by customer
	archiveTable    usage.Table = "usage_samples"       // month, customer: packed samples, by day
	dailyTable      usage.Table = "usage_p95_daily"     // day, group: packed latest revisions, by customer
	monthlyTable    usage.Table = "usage_p95_monthly"   // month, group: likewise
	supersededTable usage.Table = "usage_p95_revisions" // customer, period, revision: one that a later one replaced
	reasonsTable    usage.Table = "usage_reasons"       // number: the reason that an import gave
	statesTable     usage.Table = "usage_accounts"      // group, customer: a billingState
	tiersTable      usage.Table = "usage_tiers"         // day: the tiers at its end, if they changed that day
	uptimeTable     usage.Table = "usage_uptime"        // day: a bit for each slot in which some node ran
	originsTable    usage.Table = "usage_origins"       // day, group, customer: the counts of its origins
	ingestsTable    usage.Table = "usage_ingests"       // id: an ingestRecord
	marksTable      usage.Table = "usage_ingest_marks"  // head, id: an IngestMark
	ingestedTable   usage.Table = "usage_ingested"      // day, group, id: packed samples that an ingest added, by customer
)

// Ledger stores customers' usage and answers questions about it. Its answers include what its own node has counted but
// not yet stored. It is safe for concurrent use.
type Ledger struct {
	db      *tables.DB
	policy  atomic.Pointer[policy.Policy]
	changes policyChanges
	active  activeCustomers
	groups  [usage.GroupCount]groupState
}

// NewLedger returns the Ledger of a database, under the policy that is in force at the start.
func NewLedger(db *tables.DB, p *policy.Policy) *Ledger {
	l := &Ledger{db: db}
	l.SetPolicy(db.Now(), p)
	return l
}

// Run closes days and months, keeps the running figures fresh and applies retention, until ctx ends.
func (l *Ledger) Run(ctx context.Context) {
	l.db.Repeat(ctx, "p95", usage.RetryInterval, func(now time.Time) error {
		return errors.Join(l.ClosePeriods(ctx, now), l.RefreshRunning(ctx, now), l.ApplyRetention(ctx, now))
	})
}

// ledgerTx is a transaction that knows how billing is laid out. It keeps what it has read, so work goes fastest one
// group at a time.
type ledgerTx struct {
	*tables.Tx
	ledger *Ledger

	journalSlots []usage.Slot
	uptimes      map[usage.Day]*uptime
	catalogs     map[usage.Day]*tierCatalog
}

func (l *Ledger) newTx(tx *tables.Tx) *ledgerTx {
	return &ledgerTx{Tx: tx, ledger: l, uptimes: map[usage.Day]*uptime{}, catalogs: map[usage.Day]*tierCatalog{}}
}

// update runs a write transaction, which first stores any changes of the policy that are waiting.
func (l *Ledger) update(write func(*ledgerTx) error) error {
	return l.db.Update(func(raw *tables.Tx) error {
		tx := l.newTx(raw)
		if err := tx.storePolicyChanges(); err != nil {
			return err
		}
		return write(tx)
	})
}

func (l *Ledger) view(read func(*ledgerTx) error) error {
	return l.db.View(func(tx *tables.Tx) error { return read(l.newTx(tx)) })
}
