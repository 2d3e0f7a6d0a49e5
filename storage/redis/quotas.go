package redis

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
)

type groupedState struct {
	stateID
	group uint16
}

// quotaUse adds up this node's use of the quotas that must outlive Redis.
type quotaUse struct {
	mu   sync.Mutex
	sums map[groupedState]counter.QuotaUse
}

func outlivesRedis(l *counter.Limit) bool { return l.Kind == counter.Quota && l.Pinned }

func (q *quotaUse) addRequest(r *counter.Request) {
	for i := range r.Charges {
		if c := &r.Charges[i]; outlivesRedis(c.Limit) && r.Allowed && !r.Peek && !c.Dormant && c.Spends() {
			q.add(c, r.Wall, c.Limit.CostOf(r.Cost))
		}
	}
}

func (q *quotaUse) add(c *counter.Charge, wall, amount int64) {
	if !outlivesRedis(c.Limit) || amount == 0 {
		return
	}
	id := groupedState{stateOf(c, wall), c.Group}
	q.mu.Lock()
	defer q.mu.Unlock()
	use, found := q.sums[id]
	if !found {
		use = counter.QuotaUse{End: c.Limit.Quota.Period.End(wall), Since: wall}
	}
	use.Amount += amount
	q.sums[id] = use
}

// reset drops what was used before a reset. The node that made it reports it.
func (q *quotaUse) reset(c *counter.Charge, wall int64, reports bool) {
	if !outlivesRedis(c.Limit) {
		return
	}
	id := groupedState{stateOf(c, wall), c.Group}
	q.mu.Lock()
	defer q.mu.Unlock()
	if delete(q.sums, id); reports {
		q.sums[id] = counter.QuotaUse{End: c.Limit.Quota.Period.End(wall), Since: wall, Reset: true}
	}
}

// TakeQuotaUse hands over some of what the node has charged to customers' and publishers' quotas since the last call.
func (s *Counters) TakeQuotaUse(most int) (uses []counter.QuotaUse) {
	s.quotaUse.mu.Lock()
	defer s.quotaUse.mu.Unlock()
	for id, use := range s.quotaUse.sums {
		if len(uses) == most {
			break
		}
		use.Key = id.key(id.group)
		uses = append(uses, use)
		delete(s.quotaUse.sums, id)
	}
	return uses
}

// Losses grows whenever the node finds that Redis has lost state.
func (s *Counters) Losses() uint64 { return s.epochs.losses.Load() }

// RaiseQuotas offers totals to Redis, which keeps the larger use. It passes over those whose period has ended by wall.
func (s *Counters) RaiseQuotas(ctx context.Context, wall time.Time, totals []counter.QuotaTotal) error {
	const groupAt = len("limiterd:{")
	client := s.link.client.Load()
	if client == nil {
		return errNotConnected
	}
	quota := periodLimit{limit: &counter.Limit{Kind: counter.Quota}}
	for some := range slices.Chunk(totals, operationsPerRun) {
		var runs []run
		for _, total := range some {
			if total.Total <= 0 || total.End <= wall.UnixMicro() || len(total.Key) < groupAt+4 {
				continue
			}
			group, _ := strconv.ParseUint(total.Key[groupAt:][:4], 16, 16)
			now := s.now()
			e := newEncoder(now, s.clock.slack, s.shards.Load().partitionOf(uint16(group)), 2)
			e.addKey(append(e.names, total.Key...))
			e.offer(e.limit(quota, (total.End-wall.UnixMicro())/1000+pinnedGrace*1000), appendNumber(nil, total.Total))
			keys, args := e.finish(header{now: s.clock.scriptTime(now)})
			runs = append(runs, run{keys: keys, args: args})
		}
		if err := sendAll(ctx, *client, runs); err != nil {
			return err
		}
	}
	return nil
}
