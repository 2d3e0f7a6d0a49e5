package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"
)

const (
	// SyncPeriod is how often a node hears from the others. Two of them and some work must fit in a second.
	SyncPeriod = 200 * time.Millisecond
	// ControlPrefix starts the keys that are not limit state. They share a Cluster slot.
	ControlPrefix = "limiterd:{nodes}:"
	// ControlLifetime is how long those keys outlive their last use.
	ControlLifetime = 30 * 24 * time.Hour
	// controlTimeout bounds one exchange that no decision waits for.
	controlTimeout = 3 * time.Second
	// redialAfter is how long a client may keep failing before it is replaced.
	redialAfter = time.Second
)

// ErrCredentials reports that Redis answered, and would not let the node in.
var ErrCredentials = errors.New("the password is missing or wrong: set LIMITERD_REDIS_PASSWORD, " +
	"and LIMITERD_REDIS_SENTINEL_PASSWORD and --redis-sentinel-user if Sentinels have their own")

// Link is a client that is made when Redis first answers, and made again when it keeps failing. That finds the
// new primary after a failover, whether a Sentinel, a Cluster, a proxy or DNS points to it.
type Link struct {
	address Address
	client  atomic.Pointer[rueidis.Client]
	failing time.Time // since when; only Use touches it
}

// NewLink makes a link that has not connected yet. Close it after use.
func NewLink(address Address) *Link { return &Link{address: address} }

// Use runs one short exchange with a connected client. Calls must not overlap.
func (l *Link) Use(ctx context.Context, work func(context.Context, rueidis.Client) error) error {
	return l.UseFor(ctx, controlTimeout, work)
}

// UseFor is Use with a timeout of the caller's choosing.
func (l *Link) UseFor(ctx context.Context, timeout time.Duration, work func(context.Context, rueidis.Client) error) error {
	err := l.connect()
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		err = work(ctx, *l.client.Load())
	}
	switch {
	case err == nil:
		l.failing = time.Time{}
	case l.failing.IsZero():
		l.failing = time.Now()
	}
	return err
}

func (l *Link) connect() error {
	if l.client.Load() != nil && (l.failing.IsZero() || time.Since(l.failing) < redialAfter) {
		return nil
	}
	client, err := l.address.Dial()
	if err != nil {
		return err
	}
	if old := l.client.Swap(&client); old != nil {
		time.AfterFunc(controlTimeout, (*old).Close) // decisions may still wait for it
	}
	l.failing = time.Time{}
	return nil
}

// Close ends the connection.
func (l *Link) Close() {
	if client := l.client.Load(); client != nil {
		(*client).Close()
	}
}

// Dial connects. Sentinels have users of their own: unless one is named, it tries their default user and then Redis's.
func (a Address) Dial() (rueidis.Client, error) {
	option := a.option
	option.InitAddress = slices.Clone(option.InitAddress) // NewClient shuffles it
	client, err := rueidis.NewClient(option)
	if refusesCredentials(err) && option.Sentinel.MasterSet != "" && option.Sentinel.Username == "" && option.Username != "" {
		option.Sentinel.Username = option.Username
		client, err = rueidis.NewClient(option)
	}
	if refusesCredentials(err) {
		err = ErrCredentials
	}
	if err != nil {
		return nil, fmt.Errorf("connect to Redis at %s: %w", a, err)
	}
	return client, nil
}

func refusesCredentials(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "WRONGPASS") || strings.Contains(err.Error(), "NOAUTH"))
}

// Every runs step once in each period, and when woken, until the context ends or step fails.
func Every(ctx context.Context, period time.Duration, wake <-chan struct{}, step func() error) error {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		case <-wake:
		}
		if err := step(); err != nil {
			return err
		}
	}
}

// Repeat runs step once in each period, and when woken, until the context ends. It reports how each run went.
func Repeat(ctx context.Context, period time.Duration, wake <-chan struct{}, step func(context.Context) error, report func(error)) {
	_ = Every(ctx, period, wake, func() error { // which never fails
		if err := step(ctx); ctx.Err() == nil {
			report(err)
		}
		return nil
	})
}

// DoAll sends commands in one round trip, and gives the first error. A missing value is none.
func DoAll(ctx context.Context, client rueidis.Client, commands ...rueidis.Completed) ([]rueidis.RedisResult, error) {
	results := client.DoMulti(ctx, commands...)
	for _, result := range results {
		if err := result.Error(); err != nil && !rueidis.IsRedisNil(err) {
			return nil, err
		}
	}
	return results, nil
}

// WriteEvenIfFull is a command on one key that a Redis at its maxmemory still runs, and that renews the key's lifetime.
// Redis refuses a script for lack of memory only at its first write, and PEXPIRE needs none. So a flood of callers
// cannot cut the nodes off from each other. Use it only for data of a bounded size.
func WriteEvenIfFull(client rueidis.Client, lifetime time.Duration, command, key string, args ...string) rueidis.Completed {
	const script = `redis.call('PEXPIRE', KEYS[1], ARGV[1])
local result = redis.call(ARGV[2], KEYS[1], unpack(ARGV, 3))
redis.call('PEXPIRE', KEYS[1], ARGV[1])
return result`
	return client.B().Eval().Script(script).Numkeys(1).Key(key).Arg(Milliseconds(lifetime), command).Arg(args...).Build()
}

// Milliseconds writes a duration as Redis takes it.
func Milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
