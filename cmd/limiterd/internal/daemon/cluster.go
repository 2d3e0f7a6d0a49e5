package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/gateway/answer"
	"github.com/limiterd/limiterd/storage"
	"github.com/limiterd/limiterd/storage/cluster"
	"github.com/limiterd/limiterd/storage/redis"
)

// ClusterOptions is the flags for running several nodes.
type ClusterOptions struct {
	Redis             string        `placeholder:"URL" help:"Share limits with other nodes through Redis or Valkey: redis://HOST:PORT, or rediss:// for TLS. The password is LIMITERD_REDIS_PASSWORD."`
	Follower          bool          `help:"Take the policy from the primary on the same Redis, and send it this node's usage."`
	RedisTimeout      time.Duration `default:"40ms" placeholder:"TIME" help:"How long a decision waits for Redis before the node decides alone."`
	RedisSentinelUser string        `placeholder:"NAME" help:"The user for Sentinels, if it is neither their default user nor the one in --redis."`
	RedisCA           string        `name:"redis-ca" placeholder:"FILE" help:"The PEM certificate of the authority that signed Redis's, if the system does not trust it."`
	RedisCert         string        `placeholder:"FILE" help:"A PEM certificate to show to Redis."`
	RedisKey          string        `placeholder:"FILE" help:"The PEM private key of --redis-cert."`
	NodeName          string        `placeholder:"NAME" help:"This node's name in the list of nodes. The default is the host's."`
	AdvertiseURL      string        `name:"advertise-url" placeholder:"URL" help:"Where people reach this node's admin app, if not at --admin-listen. Followers send them to the primary's."`
	TakeOver          bool          `help:"Become the primary of a Redis whose last primary had another database. Followers then take this node's policy."`
}

// clusterNode is this node's place among the others. Without --redis it is a primary with no followers.
type clusterNode struct {
	*host
	self     cluster.Node
	registry *cluster.NodeRegistry
	// counters is what decisions are charged to.
	counters counter.Counters

	// These are set with --redis, and the last three only on a follower.
	redis     redis.Address
	shared    *redis.Counters
	follower  *cluster.Follower
	spool     *storage.Spool
	usageSink usage.Sink
}

func joinCluster(h *host, limits *limitState, adminURL string) (c *clusterNode, err error) {
	if err := h.options.checkCluster(); err != nil {
		return nil, err
	}
	c = &clusterNode{host: h, counters: limits.kept}
	c.registry = cluster.NewNodeRegistry(cluster.RegistryConfig{Self: c.status, Totals: h.metrics.Totals, Now: now})
	if c.self, err = describeSelf(h, adminURL); err != nil || h.options.Redis == "" {
		return c, err
	}
	if c.redis, err = c.redisAddress(); err != nil {
		return nil, err
	}
	if err := c.shareCounters(limits); err != nil {
		return nil, err
	}
	h.addJob(func(ctx context.Context) error { return c.registry.Run(ctx, c.redis) })
	if h.options.Follower {
		return c, c.follow()
	}
	return c, nil
}

// primaryLocator is nil on a primary. On a follower it says where changes are made.
func (c *clusterNode) primaryLocator() func() string {
	if c.follower == nil {
		return nil
	}
	return func() string {
		return cmp.Or(c.follower.PrimaryURL(), "the node on this Redis that runs without --follower")
	}
}

func (o ClusterOptions) checkCluster() error {
	switch {
	case o.Redis == "" && (o.Follower || o.TakeOver || o.RedisCA+o.RedisCert+o.RedisKey != ""):
		return errors.New("--follower, --take-over and the certificates for Redis need --redis")
	case o.Follower && o.TakeOver:
		return errors.New("--take-over is for a primary, and cannot go with --follower")
	case o.Redis != "" && o.RedisTimeout < time.Millisecond:
		return fmt.Errorf("--redis-timeout %s: must be 1ms or more", o.RedisTimeout)
	}
	if u, err := url.Parse(o.AdvertiseURL); o.AdvertiseURL != "" && (err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("--advertise-url must look like https://HOST:PORT")
	}
	return nil
}

func (c *clusterNode) redisAddress() (address redis.Address, err error) {
	access := redis.Access{URL: c.options.Redis, SentinelUser: c.options.RedisSentinelUser, CAFile: c.options.RedisCA, CertFile: c.options.RedisCert, KeyFile: c.options.RedisKey}
	if access.Password, err = secret("LIMITERD_REDIS_PASSWORD"); err != nil {
		return address, err
	}
	if access.SentinelPassword, err = secret("LIMITERD_REDIS_SENTINEL_PASSWORD"); err != nil {
		return address, err
	}
	if address, err = access.Address(); err != nil {
		return address, fmt.Errorf("--redis: %w", err)
	}
	// Hosted services hand out URLs with the password in them, so one is taken, but not in silence.
	if access.URLHasPassword() && slices.ContainsFunc(os.Args, func(arg string) bool { return strings.HasSuffix(arg, access.URL) }) {
		c.log.Warn().Msg("any user of this machine can read the password in --redis: move it to LIMITERD_REDIS_PASSWORD, or the URL to LIMITERD_REDIS")
	}
	return address, nil
}

func (c *clusterNode) shareCounters(limits *limitState) error {
	c.shared = redis.NewCounters(redis.CountersConfig{
		Address: c.redis, Timeout: c.options.RedisTimeout, Table: limits.table, Changed: c.logSharing, Primary: !c.options.Follower,
		Now: func() int64 { return limits.clock.Micros(now()) },
	})
	// A Redis that is away must not stop the start. One that refuses the password would never get better.
	if err := c.shared.Sync(context.Background()); errors.Is(err, redis.ErrCredentials) {
		return err
	}
	c.counters = sharedCounters{c.shared}
	c.metrics.Gauge("limiterd_redis_degraded", "1 while the node decides from its own counters, because Redis is slow or away.", func() float64 {
		if c.shared.Err() != nil {
			return 1
		}
		return 0
	})
	c.addReportingJob("redis", c.shared.Run)
	return nil
}

func (c *clusterNode) logSharing(cause error) {
	if cause == nil {
		c.log.Info().Str("event", "redis_sharing").Stringer("redis", c.redis).Msg("sharing limits through Redis")
		return
	}
	c.log.Warn().Str("event", "redis_degraded").Stringer("redis", c.redis).Err(cause).Msg("Redis is slow or away, so this node decides from its own counters")
}

func (h *host) addReportingJob(name string, run func(context.Context, func(error)) error) {
	report := h.reportJob(name)
	h.addJob(func(ctx context.Context) error { return run(ctx, report) })
}

// sharedCounters gives a reset that Redis missed its HTTP status.
type sharedCounters struct{ *redis.Counters }

func (c sharedCounters) Reset(request *counter.Request) error {
	if err := c.Counters.Reset(request); err != nil {
		return answer.NewProblem(http.StatusServiceUnavailable, "a reset needs Redis, so try again when it is back: "+err.Error())
	}
	return nil
}
