package daemon

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/limiterd/limiterd/admin"
	"github.com/limiterd/limiterd/cmd/limiterd/internal/release"
	"github.com/limiterd/limiterd/storage/cluster"
)

// behindAfter is how long usage may wait for the primary before its follower shows as behind.
const behindAfter = 30 * time.Second

// describeSelf gives what never changes about this node.
func describeSelf(h *host, adminURL string) (self cluster.Node, _ error) {
	hostname, _ := os.Hostname() // only a default and part of an id
	folder, err := filepath.Abs(h.options.Data)
	var database string
	if err == nil && h.options.Redis != "" {
		database, err = h.db.Installation()
	}
	// A restored backup or a cloned machine has the same database, and is another node.
	id := sha256.Sum256(fmt.Append(nil, database, "\x00", hostname, "\x00", folder))
	self = cluster.Node{
		ID: hex.EncodeToString(id[:6]), Name: cmp.Or(h.options.NodeName, hostname), Role: cluster.RolePrimary, Version: release.Version(), Started: now().UTC(),
		// adminURL says localhost only for a listener on every interface.
		AdminURL: cmp.Or(h.options.AdvertiseURL, strings.Replace(adminURL, "//localhost:", "//"+hostname+":", 1)),
	}
	if h.options.Follower {
		self.Role = cluster.RoleFollower
	}
	return self, err
}

// status is this node as it is now.
func (c *clusterNode) status() cluster.Node {
	self := c.self
	self.Health, self.PolicyRevision = cluster.HealthOK, c.policies.Current().Revision()
	if c.follower != nil {
		var waited time.Duration
		if self.BacklogBatches, waited = c.spool.Backlog(now()); waited > behindAfter || !c.follower.HasPolicy() {
			self.Health = cluster.HealthBehind
		}
	}
	if c.shared != nil && c.shared.Err() != nil {
		self.Health = cluster.HealthDegraded
	}
	return self
}

func (c *clusterNode) listNodes() admin.Nodes {
	nodes := admin.Nodes{PrimaryURL: c.self.AdminURL}
	for _, node := range c.registry.List() {
		nodes.Items = append(nodes.Items, admin.Node(node))
	}
	if c.follower != nil {
		nodes.PrimaryURL = c.follower.PrimaryURL()
	}
	if c.shared != nil {
		nodes.Redis = &admin.RedisState{Address: c.redis.String(), Connected: true}
		if err := c.shared.Err(); err != nil {
			nodes.Redis.Connected, nodes.Redis.Error = false, err.Error()
		}
	}
	return nodes
}
