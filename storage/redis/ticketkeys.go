package redis

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"github.com/limiterd/limiterd/engine/counter"
)

const (
	// ticketKeysKey is a sorted set of the keys with which nodes sign their tickets, by when each was last published.
	ticketKeysKey = ControlPrefix + "ticket_keys"
	// ticketKeyLife is well over the day for which a ticket can be settled.
	ticketKeyLife      = 3 * 24 * time.Hour
	ticketKeyRepublish = time.Minute
	// ticketKeyRest is the least time between two reads of the set, so that forged tickets cannot keep Redis busy.
	ticketKeyRest = 20 * time.Millisecond
)

// ticketKeys lets a node verify the tickets of the others.
type ticketKeys struct {
	own       counter.TicketKey
	ownIssuer uint32
	peers     sync.Map // counter.TicketKey by issuer

	reading  sync.Mutex
	lastRead time.Time // when it started
	readErr  error

	published       time.Time // only publish touches these two
	publishedLosses uint64
}

func newTicketKeys(table *counter.Table) ticketKeys {
	own, _ := table.TicketKey(0) // a table always has its own
	return ticketKeys{own: own, ownIssuer: own.Issuer()}
}

// TicketKey implements counter.Counters.
func (s *Counters) TicketKey(issuer uint32) (counter.TicketKey, error) {
	k := &s.ticketKeys
	if issuer == 0 || issuer == k.ownIssuer {
		return k.own, nil
	}
	key, found := k.peers.Load(issuer)
	if !found {
		if err := k.readSince(time.Now(), s.link); err != nil {
			return counter.TicketKey{}, fmt.Errorf("another node's ticket needs Redis, so try again when that is back: %w", err)
		}
		if key, found = k.peers.Load(issuer); !found {
			return counter.TicketKey{}, counter.ErrUnknownIssuer
		}
	}
	return key.(counter.TicketKey), nil
}

// readSince reads the set, unless another goroutine has started to since the given time.
func (k *ticketKeys) readSince(asked time.Time, link *Link) error {
	k.reading.Lock()
	defer k.reading.Unlock()
	if k.lastRead.After(asked) {
		return k.readErr
	}
	time.Sleep(time.Until(k.lastRead.Add(ticketKeyRest)))
	k.lastRead, k.readErr = time.Now(), errNotConnected
	if client := link.client.Load(); client != nil {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		var texts []string
		texts, k.readErr = (*client).Do(ctx, (*client).B().Zrange().Key(ticketKeysKey).Min("0").Max("-1").Build()).AsStrSlice()
		for _, text := range texts {
			var key counter.TicketKey
			copy(key[:], text)
			k.peers.Store(key.Issuer(), key)
		}
	}
	return k.readErr
}

// publish keeps the node's own key in Redis, and drops the keys of nodes that are long gone.
func (k *ticketKeys) publish(ctx context.Context, client rueidis.Client, losses uint64) error {
	const script = `local now = redis.call('TIME')[1]
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - ARGV[2])
redis.call('ZADD', KEYS[1], now, ARGV[1])
return redis.call('PEXPIRE', KEYS[1], ARGV[3])`
	if time.Since(k.published) < ticketKeyRepublish && losses == k.publishedLosses {
		return nil
	}
	command := client.B().Eval().Script(script).Numkeys(1).Key(ticketKeysKey)
	err := client.Do(ctx, command.Arg(string(k.own[:]), strconv.Itoa(int(ticketKeyLife.Seconds())), Milliseconds(ticketKeyLife)).Build()).Error()
	if err == nil {
		k.published, k.publishedLosses = time.Now(), losses
	}
	return err
}
