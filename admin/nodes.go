package admin

import (
	"context"
	"time"

	"github.com/limiterd/limiterd/admin/auth"
)

// Node is one running limiterd, as it last described itself.
type Node struct {
	ID                 string    `json:"id"`
	Name               string    `json:"name"`
	Role               string    `json:"role" enum:"primary,follower"`
	Self               bool      `json:"self" doc:"The node that answered"`
	Version            string    `json:"version"`
	AdminURL           string    `json:"admin_url"`
	Started            time.Time `json:"started"`
	LastSeen           time.Time `json:"last_seen"`
	Health             string    `json:"health" enum:"ok,behind,degraded,wrong_clock,silent" doc:"behind: it has an old policy, or usage that the primary lacks. degraded: it decides from its own counters. wrong_clock: its clock is over 30 s off. silent: it has stopped reporting"`
	ClockOffsetSeconds int64     `json:"clock_offset_seconds" doc:"How far its clock is ahead of the middle one among those of the nodes and Redis"`
	PolicyRevision     uint64    `json:"policy_revision"`
	BacklogBatches     int       `json:"backlog_batches" doc:"Batches of usage that wait on its disk for the primary"`
	Allowed            uint64    `json:"allowed" doc:"Since it started"`
	Denied             uint64    `json:"denied" doc:"Since it started"`
}

// RedisState is the answering node's view of Redis.
type RedisState struct {
	Address   string `json:"address" doc:"Without credentials"`
	Connected bool   `json:"connected" doc:"Limits are shared through it"`
	Error     string `json:"error" doc:"Why they are not"`
}

// Nodes is the answer of /nodes.
type Nodes struct {
	Redis      *RedisState `json:"redis" doc:"Null on a node that runs alone"`
	PrimaryURL string      `json:"primary_url" doc:"Where changes are made; empty until a follower has heard from its primary"`
	Items      []Node      `json:"items" nullable:"false" doc:"Every node on the primary, and only itself on a follower"`
}

func (s *Server) serveNodes(nodes func() Nodes) {
	route(s, operation(auth.Read, "list-nodes", "GET /nodes", "Show each node's health, and that of Redis"), func(context.Context, *none) (*reply[Nodes], error) {
		return &reply[Nodes]{nodes()}, nil
	})
	allowNull[Nodes](s, "redis")
}
