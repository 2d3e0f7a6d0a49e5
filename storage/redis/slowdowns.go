package redis

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	"github.com/redis/rueidis"

	"github.com/limiterd/limiterd/engine/limit"
)

// extendScript makes a bucket's key live until its use would be paid off at a rate, given in milliseconds for a token.
// A valve's state is as long as a bucket's, and has no use or an impossible burst where a bucket has those.
const extendScript = `local state = redis.call('GET', KEYS[1])
if not state or #state ~= 33 then return 0 end
local used, burst = struct.unpack('<I4I4', state, 18)
local life = math.min(used * ARGV[1], tonumber(ARGV[2])) + ARGV[3]
if used == 0 or burst > 1e9 or redis.call('PTTL', KEYS[1]) >= life then return 0 end
return redis.call('PEXPIRE', KEYS[1], string.format('%.0f', life))`

// slowdowns is the edits that have slowed a bucket, and that the keys in Redis do not reflect yet.
type slowdowns struct {
	extends bool

	mu sync.Mutex
	// tokenTime is the milliseconds that a token takes at the slowest of them, or 0 if there is none.
	tokenTime float64
}

func (s *slowdowns) add(tokenTime float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tokenTime = max(s.tokenTime, tokenTime)
}

func (s *slowdowns) take() (tokenTime float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tokenTime, s.tokenTime = s.tokenTime, 0
	return tokenTime
}

const longestLifetime = limit.MaxWindowSeconds * 1000

// KeepBuckets implements counter.Counters. A key expires when its bucket would be full at the rate that it was last
// charged under, so the primary goes through the keys and lengthens their lives.
func (s *Counters) KeepBuckets(now int64, slowest limit.Rate) {
	if s.table.KeepBuckets(now, slowest); s.slowdowns.extends {
		s.slowdowns.add(min(1000*float64(slowest.Seconds)/float64(slowest.Tokens), longestLifetime))
	}
}

func (s *Counters) extendBuckets(ctx context.Context) error {
	client := s.link.client.Load()
	if client == nil || s.Err() != nil {
		return nil //nolint:nilerr // it waits until every server is back
	}
	tokenTime := s.slowdowns.take()
	if tokenTime == 0 {
		return nil
	}
	var failure error
	args := []string{strconv.FormatFloat(tokenTime, 'f', -1, 64), strconv.Itoa(longestLifetime), strconv.FormatInt(bucketGrace*1000+s.clock.slack, 10)}
	for _, p := range s.shards.Load().pipelines {
		server := *client
		if p.server != "" {
			server = server.Nodes()[p.server]
		}
		if server == nil {
			failure = fmt.Errorf("the client does not know the shard at %s", p.server)
		} else if err := extendOn(ctx, *client, server, args); err != nil {
			failure = err
		}
	}
	if failure != nil {
		s.slowdowns.add(tokenTime)
	}
	return failure
}

func extendOn(ctx context.Context, client, server rueidis.Client, args []string) error {
	script, sha := rueidis.NewLuaScript(extendScript), sha1Of(extendScript)
	step := func(cursor uint64) (next uint64, _ error) {
		ctx, cancel := context.WithTimeout(ctx, controlTimeout)
		defer cancel()
		page, err := server.Do(ctx, server.B().Scan().Cursor(cursor).Match("limiterd:{????}:????????????????????").Count(500).Type("string").Build()).AsScanEntry()
		if err != nil || len(page.Elements) == 0 {
			return page.Cursor, err
		}
		// The first loads the script if it must, on the one server that all these keys are on.
		if err := script.Exec(ctx, client, page.Elements[:1], args).Error(); err != nil {
			return 0, err
		}
		commands := make(rueidis.Commands, len(page.Elements))
		for i, key := range page.Elements {
			commands[i] = client.B().Evalsha().Sha1(sha).Numkeys(1).Key(key).Arg(args...).Build()
		}
		_, err = DoAll(ctx, client, commands...)
		return page.Cursor, err
	}
	cursor, err := step(0)
	for cursor != 0 && err == nil {
		cursor, err = step(cursor)
	}
	return err
}
