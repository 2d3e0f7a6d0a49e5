package telemetry

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
)

// breachInterval is the least time between two lines about one identity and limit.
const breachInterval = time.Minute

// BreachCounts are totals since the start.
type BreachCounts struct {
	Lines uint64
	// Unlogged is the number of denials that a budget left without a line.
	Unlogged uint64
}

// A BreachLog is an engine.Recorder that logs an identity's first denial by a limit at once, and the further ones as
// a count, once a minute. It remembers only what got a line in the last minute, so a flood cannot grow it.
type BreachLog struct {
	log   zerolog.Logger
	store func(engine.Breach)

	mu      sync.Mutex
	open    openBreaches
	budgets budgets
	counts  BreachCounts
}

// NewBreachLog returns a log that also hands each line to store. Neither log nor store may block.
func NewBreachLog(log zerolog.Logger, store func(engine.Breach)) *BreachLog {
	return &BreachLog{log: log, store: store, open: newOpenBreaches(), budgets: budgets{budgetDepth, budgetDepth}}
}

// Record notes the denials among ds, real and shadow.
func (l *BreachLog) Record(now time.Time, ds []engine.Decision) {
	for i := range ds {
		if breached(&ds[i]) {
			l.record(now, ds[i:])
			return
		}
	}
}

// RecordFixed implements engine.FixedRecorder.
func (l *BreachLog) RecordFixed(now time.Time, ds []engine.Decision) { l.Record(now, ds) }

func breached(d *engine.Decision) bool {
	return (!d.Allowed || d.ShadowLimit != "") && d.Counts()
}

func (l *BreachLog) record(now time.Time, ds []engine.Decision) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range ds {
		switch d := &ds[i]; {
		case !breached(d):
		case d.Allowed:
			id, source := d.ShadowCaller()
			l.note(now, d, &id, source, d.ShadowLimit)
		default:
			l.note(now, d, &d.Identity, d.Source, d.LimitName)
		}
	}
}

func (l *BreachLog) note(now time.Time, d *engine.Decision, id *identity.ID, source identity.Source, limitName string) {
	shadow := d.Allowed
	if b := l.open.find(id, limitName, shadow); b != nil {
		b.Source, b.Addr = source, d.Addr
		b.Count++
	} else if l.budgets.spend(classOf(id)) {
		b := &engine.Breach{Identity: id.Clone(), Source: source, LimitName: limitName, Count: 1, Shadow: shadow, Addr: d.Addr}
		l.write(now, b)
		l.open.add(b)
	} else {
		l.counts.Unlogged++
	}
}

// Counts returns the totals.
func (l *BreachLog) Counts() BreachCounts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts
}

// Run logs each count when its minute ends. When ctx ends, which should be
// after the last decision, it logs the counts that remain.
func (l *BreachLog) Run(ctx context.Context, now func() time.Time) {
	ticker := time.NewTicker(budgetTick)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			l.tick(now())
		case <-ctx.Done():
			l.flush(now())
			return
		}
	}
}

// tick refills the budgets and gives the counts that are due the first claim on them: a flood of newcomers must not
// hide who is denied the most.
func (l *BreachLog) tick(now time.Time) {
	l.mu.Lock()
	l.budgets.refill()
	for l.endOldestMinute(anonymousCallers, now) || l.endOldestMinute(publishers, now) {
	}
	l.mu.Unlock()

	// No budget bounds these, so decisions get the lock between two lines.
	for more := true; more; {
		l.mu.Lock()
		more = l.endOldestMinute(customers, now)
		l.mu.Unlock()
	}
}

// endOldestMinute ends the oldest minute of a class, if it is over: it logs the count and starts another minute, or
// forgets an entry that was quiet.
func (l *BreachLog) endOldestMinute(class callerClass, now time.Time) (ended bool) {
	q := &l.open.queues[class]
	switch b := q.oldest(); {
	case b == nil || now.Sub(b.Time) < breachInterval:
		return false
	case b.Count == 0:
		l.open.forget(q.pop())
	case l.budgets.spend(class):
		l.write(now, b)
		q.push(q.pop())
	default:
		return false
	}
	return true
}

func (l *BreachLog) flush(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, class := range []callerClass{customers, publishers, anonymousCallers} {
		for _, b := range l.open.queues[class] {
			if b.Count > 0 && l.budgets.spend(class) {
				l.write(now, b)
			}
			l.counts.Unlogged += uint64(b.Count)
		}
	}
	l.open = newOpenBreaches()
}

// write logs b and starts its next minute.
func (l *BreachLog) write(now time.Time, b *engine.Breach) {
	b.Time = now
	line := l.log.Warn().
		Str("event", "limit_breach").
		Stringer("identity", b.Identity).
		Stringer("source", b.Source).
		Str("timestamp", now.UTC().Format(time.RFC3339)).
		Str("limit_name", b.LimitName).
		Int64("count", b.Count)
	if b.Shadow {
		line.Bool("shadow", true)
	}
	line.Msg("limit breached")
	l.store(*b)
	l.counts.Lines++
	b.Count = 0
}
