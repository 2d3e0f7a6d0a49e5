package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"github.com/limiterd/limiterd/engine/telemetry"
	"github.com/limiterd/limiterd/storage/redis"
)

const (
	heartbeatPeriod = time.Second
	silentAfter     = 5 * time.Second
	// A silent node leaves the list, and later if it had usage to deliver.
	forgetAfter        = time.Hour
	forgetBacklogAfter = 7 * 24 * time.Hour
)

// RegistryConfig is what a NodeRegistry is made of.
type RegistryConfig struct {
	// Self describes this node as it is now. The registry fills in LastSeen, the clock's offset and the decisions.
	Self   func() Node
	Totals func() telemetry.Totals
	Now    func() time.Time
}

// NodeRegistry is this node and, on a primary, the followers.
type NodeRegistry struct {
	config RegistryConfig

	mu        sync.Mutex
	ahead     time.Duration        // how far this node's clock is ahead of Redis's
	followers map[string]heardNode // nil until the heartbeats have been read
	totals    telemetry.Totals     // the followers' decisions since then
}

type heardNode struct {
	report
	heard time.Time     // by this node's clock
	ahead time.Duration // of Redis's clock
}

// NewNodeRegistry makes a registry that lists only this node until it runs.
func NewNodeRegistry(config RegistryConfig) *NodeRegistry { return &NodeRegistry{config: config} }

func (r *NodeRegistry) self() report {
	self := report{Node: r.config.Self(), Totals: r.config.Totals()}
	self.LastSeen = r.config.Now()
	for _, outcomes := range self.Totals.BySource {
		self.Allowed += outcomes.Allowed + outcomes.Shadowed
		self.Denied += outcomes.Denied
	}
	return self
}

// List gives this node, and then the followers by name.
func (r *NodeRegistry) List() []Node {
	nodes := []Node{r.self().Node}
	nodes[0].Self = true
	r.mu.Lock()
	ahead := []time.Duration{r.ahead}
	for _, follower := range r.followers {
		if follower.LastSeen = follower.heard; r.config.Now().Sub(follower.heard) > silentAfter {
			follower.Health = HealthSilent
		}
		nodes, ahead = append(nodes, follower.Node), append(ahead, follower.ahead)
	}
	r.mu.Unlock()
	markWrongClocks(nodes, ahead)
	for i := range nodes {
		nodes[i].Started, nodes[i].LastSeen = nodes[i].Started.Truncate(time.Second), nodes[i].LastSeen.UTC().Truncate(time.Second)
	}
	slices.SortFunc(nodes[1:], func(a, b Node) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return nodes
}

// Totals is the decisions of all nodes since this one started. It never falls, whichever nodes come and go.
func (r *NodeRegistry) Totals() telemetry.Totals {
	r.mu.Lock()
	defer r.mu.Unlock()
	totals := r.config.Totals()
	totals.AddGrowth(telemetry.Totals{}, r.totals)
	return totals
}

// Run has a follower send heartbeats, or a primary read them, until ctx ends. Other jobs tell of a Redis that is away.
func (r *NodeRegistry) Run(ctx context.Context, address redis.Address) error {
	link := redis.NewLink(address)
	defer link.Close()
	var revision, nextRevision uint64 // a report may be a period old, so a follower is given two to catch up
	beat := func(ctx context.Context, client rueidis.Client) error {
		serverNow, err := serverTime(ctx, client)
		if err != nil {
			return err
		}
		self := r.self()
		r.mu.Lock()
		r.ahead = self.LastSeen.Sub(serverNow)
		r.mu.Unlock()
		if self.Role == RoleFollower {
			return putHeartbeat(ctx, client, heartbeat{Report: self, At: serverNow})
		}
		heartbeats, err := readHeartbeats(ctx, client)
		if err != nil {
			return err
		}
		forgotten := r.hear(heartbeats, serverNow, revision)
		revision, nextRevision = nextRevision, self.PolicyRevision
		return removeHeartbeats(ctx, client, forgotten...)
	}
	var err error
	step := func(context.Context) error { return link.Use(context.WithoutCancel(ctx), beat) }
	_ = step(ctx) // the next turn tries again
	redis.Repeat(ctx, heartbeatPeriod, nil, step, func(failure error) { err = failure })
	if last := r.self(); last.Role == RoleFollower && err == nil {
		// A node that stops with nothing to deliver is not missing.
		if last.BacklogBatches == 0 {
			beat = func(ctx context.Context, client rueidis.Client) error { return removeHeartbeats(ctx, client, last.ID) }
		}
		_ = step(ctx) // or else it goes silent
	}
	return nil
}

// hear takes in the heartbeats, and gives the nodes to forget. Followers should have reached the revision by now.
func (r *NodeRegistry) hear(heartbeats []heartbeat, serverNow time.Time, revision uint64) (forgotten []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	followers := make(map[string]heardNode, len(heartbeats))
	for _, h := range heartbeats {
		report, age := h.Report, max(serverNow.Sub(h.At), 0)
		if age > forgetBacklogAfter || age > forgetAfter && report.BacklogBatches == 0 {
			forgotten = append(forgotten, report.ID)
			continue
		}
		if before, known := r.followers[report.ID]; known && before.Started.Equal(report.Started) {
			r.totals.AddGrowth(before.Totals, report.Totals)
		} else if r.followers != nil && report.LastSeen.Sub(report.Started) < silentAfter { // it has just started
			r.totals.AddGrowth(telemetry.Totals{}, report.Totals)
		}
		if report.PolicyRevision < revision && report.Health == HealthOK {
			report.Health = HealthBehind
		}
		followers[report.ID] = heardNode{report: report, heard: r.config.Now().Add(-age), ahead: report.LastSeen.Sub(h.At)}
	}
	r.followers = followers
	return forgotten
}
