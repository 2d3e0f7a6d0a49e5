package cluster

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/storage/redis"
)

//go:embed lease.lua
var leaseScript string

const (
	leaseKey  = redis.ControlPrefix + "primary"
	leaseLife = 3 * time.Second
	// lateStart is how long a primary that started without Redis gives way once it is back, so that the nodes that
	// were using it get there first.
	lateStart = 3 * time.Second
)

// ErrSecondPrimary reports that Redis belongs to another primary.
var ErrSecondPrimary = errors.New("a second primary is refused")

var errLeaseLeft = errors.New("waiting for an earlier primary's lease to run out")

// PrimaryConfig is what a Primary is made of.
type PrimaryConfig struct {
	Address redis.Address
	// Node is the same when the node restarts, and differs on any other.
	Node string
	// Installation names the database. Redis serves one installation, even while its primary is away.
	Installation string
	// AdminURL is where followers send people to make changes.
	AdminURL string
	// TakeOver, if set, lets this database stand in for another installation's, and must store that id as its own.
	TakeOver func(installation string) error
	Policies *policy.Store
}

// Primary holds the lease, which is the right to be the only primary, and publishes the policy under it.
type Primary struct {
	config    PrimaryConfig
	claim     string // the lease's value
	link      *redis.Link
	script    *rueidis.Lua
	publisher *publisher
	leading   atomic.Pointer[string] // the installation, while the last renewal held the lease

	claimed bool
	rival   struct {
		lease string
		left  int
	}
}

// NewPrimary makes a primary that has yet to Claim its place.
func NewPrimary(config PrimaryConfig) *Primary {
	run := newRun()
	claim := config.Node + "/" + run
	return &Primary{
		config: config, claim: claim, link: redis.NewLink(config.Address), script: rueidis.NewLuaScript(leaseScript),
		publisher: newPublisher(config.Address, config.Policies, claim, run),
	}
}

// Claim takes the lease. It waits out the lease of a primary that has died. Any error but ErrSecondPrimary leaves
// the claim to Run.
func (p *Primary) Claim(ctx context.Context) error {
	for ; ; time.Sleep(redis.SyncPeriod / 4) {
		if err := p.link.Use(ctx, p.renewLease); !errors.Is(err, errLeaseLeft) {
			return err
		}
	}
}

// Run keeps the lease and the policy in Redis until ctx ends, or until it finds another primary there. It reports
// how each renewal and each publication went.
func (p *Primary) Run(ctx context.Context, reportLease, reportPolicy func(error)) error {
	defer p.link.Close()
	ctx, stop := context.WithCancel(ctx)
	var publishing sync.WaitGroup
	publishing.Go(func() { p.publisher.run(ctx, reportPolicy) })
	err := p.holdLease(ctx, reportLease)
	stop()
	publishing.Wait()
	if p.leading.Swap(nil) != nil {
		// Let a successor in at once. If this fails, the lease runs out.
		_ = p.link.Use(context.Background(), func(ctx context.Context, client rueidis.Client) error {
			if err := p.renewLease(ctx, client); err != nil {
				return err
			}
			return client.Do(ctx, client.B().Del().Key(leaseKey).Build()).Error()
		})
	}
	return err
}

func (p *Primary) holdLease(ctx context.Context, report func(error)) error {
	var reached time.Time
	return redis.Every(ctx, redis.SyncPeriod, nil, func() error {
		err := p.link.Use(context.WithoutCancel(ctx), func(ctx context.Context, client rueidis.Client) error {
			if reached.IsZero() {
				reached = time.Now()
			}
			if !p.claimed && time.Since(reached) < lateStart {
				return client.Do(ctx, client.B().Ping().Build()).Error()
			}
			return p.renewLease(ctx, client)
		})
		if err != nil && !errors.Is(err, errLeaseLeft) {
			reached = time.Time{}
		}
		if report(err); errors.Is(err, ErrSecondPrimary) {
			return err
		}
		return nil
	})
}

func (p *Primary) renewLease(ctx context.Context, client rueidis.Client) error {
	mayReplace := p.claim
	if !p.claimed {
		mayReplace = p.config.Node + "/" // this node holds its database's lock, so its earlier run is dead
	}
	answer, err := p.script.Exec(ctx, client, []string{headKey, leaseKey}, []string{
		p.config.Installation, p.claim, mayReplace, redis.Milliseconds(leaseLife), redis.Milliseconds(redis.ControlLifetime), p.config.AdminURL,
	}).AsStrSlice()
	if err == nil && answer[0] == "led" {
		p.claimed, p.rival.lease = true, ""
		if p.leading.Swap(new(p.config.Installation)) == nil {
			p.publisher.wakeUp()
		}
		return nil
	}
	p.leading.Store(nil)
	switch {
	case err != nil:
		return err
	case answer[0] == "held":
		// The holder is alive only if the time left has risen since the last look. A dead one's lease is waited out.
		left, _ := strconv.Atoi(answer[2])
		renewed := answer[1] == p.rival.lease && left > p.rival.left || left < 0
		if p.rival.lease, p.rival.left = answer[1], left; !renewed {
			return errLeaseLeft
		}
		return fmt.Errorf("%w: the Redis at %s already has one, at %s. Start this node with --follower", ErrSecondPrimary, p.config.Address, answer[3])
	case p.config.TakeOver == nil || p.claimed:
		return fmt.Errorf("%w: the Redis at %s belongs to a primary with another database. Start this node with --follower, "+
			"or restore that primary's backup here. To replace its policy with this node's, start once with --take-over", ErrSecondPrimary, p.config.Address)
	}
	if err := p.config.TakeOver(answer[1]); err != nil {
		return err
	}
	p.config.Installation = answer[1]
	return p.renewLease(ctx, client)
}
