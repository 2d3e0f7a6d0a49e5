package daemon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/limiterd/limiterd/admin"
	"github.com/limiterd/limiterd/cmd/limiterd/internal/release"
	"github.com/limiterd/limiterd/engine/telemetry"
	"github.com/limiterd/limiterd/storage/redis"
)

const (
	heartbeatPeriod = time.Second
	silentAfter     = 5 * time.Second
	behindAfter     = 30 * time.Second // of usage that waits for the primary
	// A silent node leaves the list, and later if it had usage to deliver.
	forgetAfter        = time.Hour
	forgetBacklogAfter = 7 * 24 * time.Hour
)

// nodeReport is what a node says of itself each heartbeatPeriod.
type nodeReport struct {
	admin.Node
	Totals telemetry.Totals `json:"totals"`
}

// nodeList is this node and, on a primary, the followers.
type nodeList struct {
	cluster  *clusterNode
	id, host string
	started  time.Time

	mu        sync.Mutex
	followers map[string]heardNode // nil until the roster has been read
	totals    telemetry.Totals     // the followers' decisions since then
}

type heardNode struct {
	nodeReport
	heard time.Time // by this node's clock
}

func (c *clusterNode) newNodeList() (*nodeList, error) {
	host, _ := os.Hostname() // only a default and part of an id
	folder, err := filepath.Abs(c.options.Data)
	if err != nil {
		return nil, err
	}
	var database string
	if c.options.Redis != "" {
		if database, err = c.db.Installation(); err != nil {
			return nil, err
		}
	}
	// A restored backup or a cloned machine has the same database, and is another node.
	id := sha256.Sum256(fmt.Append(nil, database, "\x00", host, "\x00", folder))
	return &nodeList{cluster: c, id: hex.EncodeToString(id[:6]), host: host, started: now().UTC()}, nil
}

// advertisedURL is where people on other machines find this node's admin app.
func (c *clusterNode) advertisedURL() string {
	// adminURL says localhost only for a listener on every interface.
	return cmp.Or(c.options.AdvertiseURL, strings.Replace(c.adminURL, "//localhost:", "//"+c.nodes.host+":", 1))
}

func (n *nodeList) self() nodeReport {
	c := n.cluster
	report := nodeReport{Totals: c.metrics.Totals(), Node: admin.Node{
		ID: n.id, Name: cmp.Or(c.options.NodeName, n.host), Role: admin.RolePrimary, Version: release.Version(), AdminURL: c.advertisedURL(),
		Started: n.started, LastSeen: now(), Health: admin.HealthOK, PolicyRevision: c.policies.Current().Revision(),
	}}
	for _, outcomes := range report.Totals.BySource {
		report.Allowed += outcomes.Allowed + outcomes.Shadowed
		report.Denied += outcomes.Denied
	}
	if c.follower != nil {
		var waited time.Duration
		report.Role = admin.RoleFollower
		if report.BacklogBatches, waited = c.spool.Backlog(now()); waited > behindAfter || c.follower.Edition().Version == "" {
			report.Health = admin.HealthBehind
		}
	}
	if c.shared != nil && c.shared.Err() != nil {
		report.Health = admin.HealthDegraded
	}
	return report
}

func (n *nodeList) list() admin.Nodes {
	c, self := n.cluster, n.self().Node
	self.Self = true
	nodes := admin.Nodes{PrimaryURL: self.AdminURL, Items: []admin.Node{self}}
	if c.follower != nil {
		nodes.PrimaryURL = c.follower.Edition().PrimaryURL
	}
	if c.shared != nil {
		nodes.Redis = &admin.RedisState{Address: c.redis.String(), Connected: true}
		if err := c.shared.Err(); err != nil {
			nodes.Redis.Connected, nodes.Redis.Error = false, err.Error()
		}
	}
	n.mu.Lock()
	for _, follower := range n.followers {
		if follower.LastSeen = follower.heard; now().Sub(follower.heard) > silentAfter {
			follower.Health = admin.HealthSilent
		}
		nodes.Items = append(nodes.Items, follower.Node)
	}
	n.mu.Unlock()
	for i := range nodes.Items {
		node := &nodes.Items[i]
		node.Started, node.LastSeen = node.Started.Truncate(time.Second), node.LastSeen.UTC().Truncate(time.Second)
	}
	slices.SortFunc(nodes.Items[1:], func(a, b admin.Node) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return nodes
}

// totals is the decisions of all nodes since this one started. It never falls, whichever nodes come and go.
func (c *clusterNode) totals() telemetry.Totals {
	c.nodes.mu.Lock()
	defer c.nodes.mu.Unlock()
	totals := c.metrics.Totals()
	addGrowth(&totals, telemetry.Totals{}, c.nodes.totals)
	return totals
}

func addGrowth(sum *telemetry.Totals, before, after telemetry.Totals) {
	grown := func(before, after uint64) uint64 { return max(before, after) - before }
	sum.UntrustedForward += grown(before.UntrustedForward, after.UntrustedForward)
	for i := range sum.BySource {
		sum.BySource[i].Allowed += grown(before.BySource[i].Allowed, after.BySource[i].Allowed)
		sum.BySource[i].Denied += grown(before.BySource[i].Denied, after.BySource[i].Denied)
		sum.BySource[i].Shadowed += grown(before.BySource[i].Shadowed, after.BySource[i].Shadowed)
	}
}

// run has a follower report itself, and a primary read the reports. The other jobs tell of a Redis that is away.
func (n *nodeList) run(ctx context.Context) error {
	c := n.cluster
	roster := redis.NewRoster[nodeReport](c.redis)
	defer roster.Close()
	var err error
	var revision, nextRevision uint64 // a report may be a period old, so a follower is given two to catch up
	for ; ctx.Err() == nil; sleep(ctx, heartbeatPeriod) {
		if c.follower != nil {
			err = roster.Put(context.WithoutCancel(ctx), n.id, n.self())
			continue
		}
		if heartbeats, err := roster.All(ctx); err == nil {
			for _, id := range n.hear(heartbeats, revision) {
				_ = roster.Remove(ctx, id) // or else the next time
			}
		}
		revision, nextRevision = nextRevision, c.policies.Current().Revision()
	}
	if last := n.self(); c.follower != nil && err == nil {
		// A node that stops with nothing to deliver is not missing.
		if last.BacklogBatches > 0 {
			_ = roster.Put(context.Background(), n.id, last)
		} else {
			_ = roster.Remove(context.Background(), n.id)
		}
	}
	return nil
}

// hear takes in the roster, and gives the nodes to strike off it. Followers should have reached the revision by now.
func (n *nodeList) hear(heartbeats []redis.Heartbeat[nodeReport], revision uint64) (forgotten []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	followers := make(map[string]heardNode, len(heartbeats))
	for _, h := range heartbeats {
		report := h.Report
		if h.Age > forgetBacklogAfter || h.Age > forgetAfter && report.BacklogBatches == 0 {
			forgotten = append(forgotten, report.ID)
			continue
		}
		if before, known := n.followers[report.ID]; known && before.Started.Equal(report.Started) {
			addGrowth(&n.totals, before.Totals, report.Totals)
		} else if n.followers != nil && report.LastSeen.Sub(report.Started) < silentAfter { // it has just started
			addGrowth(&n.totals, telemetry.Totals{}, report.Totals)
		}
		if report.PolicyRevision < revision && report.Health == admin.HealthOK {
			report.Health = admin.HealthBehind
		}
		followers[report.ID] = heardNode{nodeReport: report, heard: now().Add(-h.Age)}
	}
	n.followers = followers
	return forgotten
}
