package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/storage"
	"github.com/limiterd/limiterd/storage/cluster"
)

const (
	// spoolLimit bounds the usage that waits on a follower's disk. Past it, usage adds up in memory until there is room.
	spoolLimit = 1 << 30
	// firstPolicyTimeout is how long a follower's start waits for the policy. A large one arrives while it serves.
	firstPolicyTimeout = 3 * time.Second
)

// lead makes this node the primary, or refuses to start if Redis has another. The followers' usage goes to sink.
// It does nothing on a follower, or without Redis.
func (c *clusterNode) lead(sink usage.Sink) error {
	if c.shared == nil || c.follower != nil {
		return nil
	}
	installation, err := c.db.Installation()
	if err != nil {
		return err
	}
	config := cluster.PrimaryConfig{Address: c.redis, Node: c.self.ID, Installation: installation, AdminURL: c.self.AdminURL, Policies: c.policies}
	if c.options.TakeOver {
		config.TakeOver = func(installation string) error {
			c.log.Warn().Msg("taking over from a primary with another database: its followers get this node's policy")
			return c.db.SetInstallation(installation)
		}
	}
	primary := cluster.NewPrimary(config)
	if err := primary.Claim(context.Background()); errors.Is(err, cluster.ErrSecondPrimary) {
		return err
	}
	reportLease := c.reportJob("lease")
	c.addReportingJob("policy_publish", func(ctx context.Context, report func(error)) error { return primary.Run(ctx, reportLease, report) })

	quotas := cluster.NewQuotaKeeper(c.db, c.shared, now)
	c.addReportingJob("quota_restore", quotas.Run)
	c.reportQuotaUse(quotas.Commit)
	commit := quotas.Dispatch(func(data []byte) error {
		batch, err := usage.DecodeBatch(data)
		if err != nil {
			return err
		}
		return sink.Commit(batch)
	})
	c.addReportingJob("usage_collect", func(ctx context.Context, report func(error)) error { return primary.Collect(ctx, commit, report) })
	return nil
}

func (c *clusterNode) reportQuotaUse(commit func([]byte) error) {
	c.addReportingJob("quota_flush", func(ctx context.Context, report func(error)) error {
		return cluster.ReportQuotaUse(ctx, c.shared.TakeQuotaUse, commit, report)
	})
}

// follow has this node take its policy from the primary, and hand its usage to it.
func (c *clusterNode) follow() (err error) {
	if c.follower, err = cluster.NewFollower(cluster.FollowerConfig{Address: c.redis, Policies: c.policies, Disk: c.db}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), firstPolicyTimeout)
	defer cancel()
	if err := c.follower.Sync(ctx); err != nil && !c.follower.HasPolicy() {
		c.log.Warn().Err(err).Msg("this follower has yet to get a policy: until then /readyz fails, and checks meet the default one")
	}
	c.addReportingJob("policy_follow", c.follower.Run)

	if c.spool, err = c.db.OpenSpool(); err != nil {
		return err
	}
	sink := spoolSink{c.spool, c.ready.Load}
	c.usageSink = sink
	c.addReportingJob("usage_deliver", func(ctx context.Context, report func(error)) error {
		c.follower.Upload(ctx, cluster.UploadConfig{Node: c.self.ID, Spool: c.spool, BatchFormat: usage.BatchFormat}, report)
		if batches, _ := c.spool.Backlog(now()); batches > 0 {
			c.log.Warn().Int("batches", batches).Msg("some usage has not reached the primary: it goes at the next start with this data folder")
		}
		return nil
	})
	c.reportQuotaUse(sink.add)
	c.metrics.Gauge("limiterd_follower_backlog_batches", "Batches of usage that wait on this node's disk for the primary.", func() float64 {
		batches, _ := c.spool.Backlog(now())
		return float64(batches)
	})
	c.metrics.Gauge("limiterd_follower_backlog_oldest_seconds", "How long the oldest of those batches has waited.", func() float64 {
		_, age := c.spool.Backlog(now())
		return age.Seconds()
	})
	return nil
}

// wantsTraffic answers /readyz. A follower with no policy would take customers for anonymous callers.
func (c *clusterNode) wantsTraffic() bool {
	return c.ready.Load() && (c.follower == nil || c.follower.HasPolicy())
}

// spoolSink is a follower's usage.Sink: it puts batches on disk, from where Follower.Upload takes them.
type spoolSink struct {
	spool   *storage.Spool
	running func() bool
}

func (s spoolSink) Commit(batch *usage.Batch) error {
	data, err := batch.Encode()
	if err != nil {
		return err
	}
	return s.add(data)
}

// add lets a node that stops go past the limit, since what it has in memory would be lost.
func (s spoolSink) add(batch []byte) error {
	if s.running() {
		return s.spool.AddWithin(spoolLimit, now(), batch)
	}
	return s.spool.Add(now(), batch)
}
