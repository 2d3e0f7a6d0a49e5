package counter

import (
	"fmt"

	"github.com/limiterd/limiterd/engine/limit"
)

// NewQuota makes a quota on the state of that name. Another period is other state.
func NewQuota(name string, quota limit.Quota) *Limit {
	return &Limit{Name: name, State: stateOf(fmt.Sprint("quota ", quota.Period, " ", name)), Kind: Quota, Quota: quota}
}

// stateUntil names the state of the period that ends then. It is part of the stored format.
func (l *Limit) stateUntil(end int64) uint64 { return l.State + uint64(end)*0x9e3779b97f4a7c15 }

// quotaEntry is one period's total.
type quotaEntry struct {
	total, count int64
	ends         int64 // by the table's clock, as of the last charge
}

// A total outlives its period, in case the wall clock turns out to be behind the table's.
const (
	quotaGrace       = limit.Second
	pinnedQuotaGrace = 24 * 3600 * limit.Second
)

type quotas struct{}

func (quotas) name() string              { return "quota" }
func (quotas) size(l *Limit) int64       { return l.Quota.Count }
func (quotas) entries(s *shard) entrySet { return &s.quotas }

func (quotas) assess(s *shard, r *Request, c *Charge) {
	e := copyOf(&s.quotas, c)
	c.work.lastSize = e.count
	c.assessQuota(e.total, r, c.work.periodEnd)
}

func (c *Charge) assessQuota(total int64, r *Request, periodEnd int64) {
	l := c.Limit
	cost := l.CostOf(r.Cost)
	if c.Outcome = l.Quota.Assess(total, cost, !r.Peek, periodEnd-r.Wall); l.CountOnly && !r.Peek {
		c.Used, c.Wait = limit.AddTotal(total, cost), periodEnd-r.Wall
		c.Remaining = max(l.Quota.Count-c.Used, 0)
	}
}

func (quotas) commit(s *shard, r *Request, c *Charge, spend bool) bool {
	if !spend && (!c.work.stored || c.work.lastSize == c.Limit.Quota.Count) {
		return false
	}
	e, added := s.putQuota(r.Wall, c)
	if spend {
		e.total = c.Used
	}
	s.changes++
	return added
}

func (s *shard) putQuota(wall int64, c *Charge) (e *quotaEntry, added bool) {
	e, added = s.quotas.Put(c.work.key)
	e.count, e.ends = c.Limit.Quota.Count, s.now+c.work.periodEnd-wall
	return e, added
}

func (quotas) share(s *shard, key uint64) float64 {
	e := s.quotas.Get(key)
	if s.now >= e.ends+quotaGrace {
		return 0
	}
	return float64(e.total) / float64(max(e.count, 1))
}

func (quotas) sweep(s *shard, _ []Slowdown, dropped func(uint64)) {
	s.quotas.DeleteFunc(func(key uint64, e *quotaEntry) bool {
		grace := int64(quotaGrace)
		if key&pinnedBit != 0 {
			grace = pinnedQuotaGrace
		}
		if e.total > 0 && s.now < e.ends+grace {
			return false
		}
		dropped(key)
		return true
	})
}

func (quotas) load(s *shard, c *Charge, e *Entry) { e.Total = s.quotas.Get(c.work.key).total }

func (quotas) store(s *shard, wall int64, c *Charge, e *Entry) bool {
	stored, added := s.putQuota(wall, c)
	stored.total = e.Total
	return added
}

func (quotas) fresh(e *Entry) bool { return e.Total == 0 }

func (quotas) replay(e *Entry, _ int64, r *Request, c *Charge) {
	if c.assessQuota(e.Total, r, c.Limit.Quota.Period.End(r.Wall)); r.Allowed {
		e.Total = c.Used
	}
}

func (quotas) adjust(e *Entry, _ int64, s *Settlement, c *Charge) {
	if s.WallNow < c.Limit.Quota.Period.End(s.Wall) {
		e.Total = limit.AddTotal(e.Total, s.Change)
		c.Used = e.Total
	}
}

// A quota in a snapshot is: key, total, count, ends.
func (quotas) write(dst []byte, s *shard) []byte {
	for key, e := range s.quotas.All() {
		dst = appendWords(dst, key, uint64(e.total), uint64(e.count), uint64(e.ends))
	}
	return dst
}

func (quotas) read(in *words, s *shard, n uint64) {
	readEntries(in, &s.quotas, n, func(e *quotaEntry) bool {
		e.total, e.count, e.ends = int64(in.next()), int64(in.next()), int64(in.next())
		return e.total >= 0 && e.total <= limit.MaxTotal && e.count >= 0
	})
}
