package usage_test

import (
	"bytes"
	"errors"
	"math"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/activity"
	"github.com/limiterd/limiterd/engine/usage/billing"
	"github.com/limiterd/limiterd/engine/usage/commit"
	"github.com/limiterd/limiterd/engine/usage/record"
	"github.com/limiterd/limiterd/engine/usage/tables"
	"github.com/limiterd/limiterd/storage"
)

const (
	all  = math.MaxInt32
	day  = 24 * time.Hour
	slot = 5 * time.Minute
)

// node is a primary on a real database, with a clock that the test sets.
type node struct {
	t        testing.TB
	now      time.Time
	clock    func() time.Time // reads now, unless a test replaces it
	dir      string
	db       *storage.DB
	disk     *disk
	policies *policy.Store
	log      bytes.Buffer

	*record.Recorder
	*record.Flusher
	*commit.Committer
	*billing.Ledger
	*activity.Log
}

// disk can fail: before a commit, as a full one does, or after it, as a failed fsync may.
type disk struct {
	usage.Store
	full, doubtful atomic.Bool
	writes         atomic.Int64
}

var errDisk = errors.New("the disk fails")

func (d *disk) Update(write func(usage.Tx) error) error {
	d.writes.Add(1)
	if d.full.Load() {
		return errDisk
	}
	err := d.Store.Update(write)
	if err == nil && d.doubtful.Load() {
		return errDisk
	}
	return err
}

func at(text string) time.Time {
	t, err := time.Parse(time.DateTime, text)
	if err != nil {
		panic(err)
	}
	return t
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newNode(t testing.TB, now string, customers ...string) *node {
	n := &node{t: t, now: at(now), dir: t.TempDir(), policies: policy.NewStore(policy.Default(), nil, time.Now)}
	n.clock = func() time.Time { return n.now }
	n.start()
	t.Cleanup(func() { n.ok(n.db.Close()) })
	n.edit(func(d *policy.Draft) error {
		must(d.PutTier(policy.Tier{ID: "silver", Name: "Silver", RPS: new(10.0)}))
		must(d.PutTier(policy.Tier{ID: "gold", Name: "Gold", RPS: new(100.0)}))
		for _, id := range customers {
			must(d.PutCustomer(policy.Customer{ID: id, Name: id, Tier: "silver"}))
		}
		return nil
	})
	return n
}

func (n *node) ok(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *node) start() {
	n.db = must(storage.Open(n.dir))
	n.disk, n.Recorder = &disk{Store: n.db.Usage()}, record.NewRecorder(5_000_000)
	host := usage.Host{Now: func() time.Time { return n.clock() }, Log: zerolog.New(&n.log)}
	db := tables.New(n.disk, n.Recorder, host)
	n.Ledger, n.Log = billing.NewLedger(db, n.policies.Current()), activity.NewLog(db, n.policies.Current, 5_000_000)
	n.Committer = commit.New(db, n.Ledger, n.Log)
	n.Flusher = record.NewFlusher(n.Recorder, n.Committer, host)
}

// crash loses what is in memory, and starts again after a while.
func (n *node) crash(down time.Duration) {
	n.ok(n.db.Close())
	n.now = n.now.Add(down)
	n.start()
}

func (n *node) restart(down time.Duration) {
	n.ok(errors.Join(n.Flush(n.now), n.StorePolicyChanges()))
	n.crash(down)
	n.ok(errors.Join(n.Flush(n.now), n.ClosePeriods(n.t.Context(), n.now)))
}

// pass lets time go by, and runs the jobs.
func (n *node) pass(wait time.Duration) {
	n.t.Helper()
	n.ok(n.Flush(n.now))
	n.now = n.now.Add(wait)
	ctx := n.t.Context()
	n.ok(errors.Join(n.Flush(n.now), n.ClosePeriods(ctx, n.now), n.Ledger.ApplyRetention(ctx, n.now), n.Log.ApplyRetention(ctx, n.now)))
}

func (n *node) edit(change func(*policy.Draft) error) {
	must(n.policies.Update("test", change))
	n.SetPolicy(n.now, n.policies.Current())
}

func (n *node) setTier(id, tier string, state policy.State) {
	n.edit(func(d *policy.Draft) error {
		_, err := d.PutCustomer(policy.Customer{ID: id, Name: id, Tier: tier, State: state})
		return err
	})
}

func (n *node) send(decisions ...engine.Decision) { n.Record(n.now, decisions) }

func served(id identity.ID, cost int64) engine.Decision {
	source := map[identity.Kind]identity.Source{identity.KindCustomer: identity.CIDR, identity.KindSession: identity.Session,
		identity.KindIPv4: identity.IP, identity.KindIPv6: identity.IP}[id.Kind]
	return engine.Decision{Identity: id, Source: source, Cost: cost, Allowed: true}
}

func denied(id identity.ID, cost int64) engine.Decision {
	d := served(id, cost)
	d.Allowed = false
	return d
}

func acme() identity.ID { return identity.Customer("acme") }

func token(id string) identity.Origin { return identity.Origin{Kind: identity.OriginToken, ID: id} }

func binding(id string) identity.Origin { return identity.Origin{Kind: identity.OriginBinding, ID: id} }

func ipv4(n int) identity.ID { return identity.ID{Kind: identity.KindIPv4, Lo: uint64(uint32(n))} }

func ipv6(text string, bits int) identity.ID {
	return identity.Address(netip.MustParseAddr(text), bits)
}

// flood sends one request from each of many addresses.
func flood(r *record.Recorder, now time.Time, from, end int) {
	decisions := make([]engine.Decision, 0, 100)
	for i := from; i < end; i++ {
		decisions = append(decisions, engine.Decision{Identity: ipv4(i * 2654435761), Source: identity.IP, Cost: 1, Allowed: true})
		if len(decisions) == cap(decisions) || i == end-1 {
			r.Record(now, decisions)
			decisions = decisions[:0]
		}
	}
}

func (n *node) days(customer string) []billing.PeriodSummary {
	return must(n.Daily(n.now, customer, 0, all, all))
}
func (n *node) months(customer string) []billing.PeriodSummary {
	return must(n.Monthly(n.now, customer, 0, all, all))
}

func (n *node) samples(customer string) []usage.Sample { return must(n.Samples(customer, 0, all, all)) }

func (n *node) requests(customer string) (sum int64) {
	for _, s := range n.samples(customer) {
		sum += s.Requests
	}
	return sum
}

func (n *node) hourly(id identity.ID) (sum int64) {
	for _, c := range must(n.History(id, 0, all, all)) {
		sum += c.Requests
	}
	return sum
}

// unpriced leaves out what the tiers say of a summary.
func unpriced(s billing.PeriodSummary) billing.PeriodSummary {
	s.Pricing = billing.Pricing{}
	return s
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
