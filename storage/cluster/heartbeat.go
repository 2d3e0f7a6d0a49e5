package cluster

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"github.com/limiterd/limiterd/engine/telemetry"
	"github.com/limiterd/limiterd/storage/redis"
)

// heartbeatsKey is a hash of each follower's latest heartbeat. Nodes of every format share it.
const heartbeatsKey = redis.ControlPrefix + "roster"

// The roles of a node, and its states of health from the best to the worst.
const (
	RolePrimary  = "primary"
	RoleFollower = "follower"

	HealthOK         = "ok"
	HealthBehind     = "behind"
	HealthDegraded   = "degraded"
	HealthWrongClock = "wrong_clock"
	HealthSilent     = "silent"
)

// Node is one running limiterd. The admin API has a type of the same fields, with their meanings.
type Node struct {
	ID                 string    `json:"id"`
	Name               string    `json:"name"`
	Role               string    `json:"role"`
	Self               bool      `json:"self"`
	Version            string    `json:"version"`
	AdminURL           string    `json:"admin_url"`
	Started            time.Time `json:"started"`
	LastSeen           time.Time `json:"last_seen"`
	Health             string    `json:"health"`
	ClockOffsetSeconds int64     `json:"clock_offset_seconds"`
	PolicyRevision     uint64    `json:"policy_revision"`
	BacklogBatches     int       `json:"backlog_batches"`
	Allowed            uint64    `json:"allowed"`
	Denied             uint64    `json:"denied"`
}

// report is what a node says of itself. Its LastSeen is the time by its own clock.
type report struct {
	Node
	Totals telemetry.Totals `json:"totals"`
}

// heartbeat is a report, with its time by the clock of Redis.
type heartbeat struct {
	Report report    `json:"report"`
	At     time.Time `json:"at"`
}

func putHeartbeat(ctx context.Context, client rueidis.Client, h heartbeat) error {
	return client.Do(ctx, redis.WriteEvenIfFull(client, redis.ControlLifetime, "HSET", heartbeatsKey, h.Report.ID, rueidis.JSON(h))).Error()
}

func readHeartbeats(ctx context.Context, client rueidis.Client) (heartbeats []heartbeat, _ error) {
	texts, err := client.Do(ctx, client.B().Hvals().Key(heartbeatsKey).Build()).AsStrSlice()
	for _, text := range texts {
		var h heartbeat
		if json.Unmarshal([]byte(text), &h) == nil {
			heartbeats = append(heartbeats, h)
		}
	}
	return heartbeats, err
}

func removeHeartbeats(ctx context.Context, client rueidis.Client, nodes ...string) error {
	if len(nodes) == 0 {
		return nil
	}
	return client.Do(ctx, client.B().Hdel().Key(heartbeatsKey).Field(nodes...).Build()).Error()
}

// serverTime asks the server that holds the heartbeats: in a Cluster, a bare TIME may go to any.
func serverTime(ctx context.Context, client rueidis.Client) (time.Time, error) {
	text, err := client.Do(ctx, client.B().Eval().Script("return redis.call('TIME')[1]").Numkeys(1).Key(heartbeatsKey).Build()).ToString()
	seconds, _ := strconv.ParseInt(text, 10, 64)
	return time.Unix(seconds, 0).UTC(), err
}
