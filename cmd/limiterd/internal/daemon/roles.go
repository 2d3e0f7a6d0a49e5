package daemon

import (
	"context"
	"errors"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/storage"
	"github.com/limiterd/limiterd/storage/redis"
)

// lead makes this node the primary, or refuses to start if Redis has another.
func (c *clusterNode) lead(ledger *usage.Ledger) error {
	if c.shared == nil || c.follower != nil {
		return nil
	}
	installation, err := c.db.Installation()
	if err != nil {
		return err
	}
	config := redis.PrimaryConfig{Address: c.redis, Node: c.nodes.id, Installation: installation, Policies: c.policies}
	if c.options.TakeOver {
		config.TakeOver = func(installation string) error {
			c.log.Warn().Msg("taking over from a primary with another database: its followers get this node's policy")
			return c.db.SetInstallation(installation)
		}
	}
	primary := redis.NewPrimary(config)
	if err := primary.Claim(context.Background(), c.advertisedURL()); errors.Is(err, redis.ErrSecondPrimary) {
		return err
	}
	c.addReportingJob("policy_publish", primary.Run)
	c.addReportingJob("usage_collect", func(ctx context.Context, report func(error)) error {
		return primary.Collect(ctx, func(encoded [][]byte) error { return commitBatches(ledger, encoded) }, report)
	})
	return nil
}

// commitBatches stops at a batch that it cannot read, which the follower then keeps: a newer version may read it.
func commitBatches(ledger *usage.Ledger, encoded [][]byte) error {
	for _, data := range encoded {
		batch, err := usage.DecodeBatch(data)
		if err == nil {
			err = ledger.Commit(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// follow has this node take its policy from the primary, and hand its usage to it.
func (c *clusterNode) follow() (err error) {
	config := redis.FollowerConfig{Address: c.redis, Policies: c.policies, Save: func(e redis.Edition) error { return c.db.SavePolicyCopy(e) }}
	if err := c.db.LoadPolicyCopy(&config.Copy); err != nil {
		return err
	}
	if c.follower, err = redis.NewFollower(config); err != nil {
		return err
	}
	if err := c.follower.Sync(context.Background()); err != nil && c.follower.Edition().Version == "" {
		c.log.Warn().Err(err).Msg("this follower has yet to get a policy: until then /readyz fails, and checks meet the default one")
	}
	c.addReportingJob("policy_follow", c.follower.Run)

	if c.spool, err = c.db.OpenSpool(); err != nil {
		return err
	}
	c.usageSink = spoolSink{c.spool}
	c.addReportingJob("usage_deliver", func(ctx context.Context, report func(error)) error {
		c.follower.Deliver(ctx, c.nodes.id, c.spool, report)
		if batches, _ := c.spool.Backlog(now()); batches > 0 {
			c.log.Warn().Int("batches", batches).Msg("some usage has not reached the primary: it goes at the next start with this data folder")
		}
		return nil
	})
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
	return c.ready.Load() && (c.follower == nil || c.follower.Edition().Version != "")
}

type spoolSink struct{ spool *storage.Spool }

func (s spoolSink) Commit(batch *usage.Batch) error {
	data, err := batch.Encode()
	if err != nil {
		return err
	}
	return s.spool.Add(now(), data)
}
