package usage

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"
)

// partsEachFlush bounds the hourly counts that one batch makes a Ledger rewrite. When every part has counts, it
// takes ten flushes, or 20 seconds, to go round.
const partsEachFlush = (partCount + 9) / 10

// Flusher moves usage from a Recorder to a Sink. It makes no new batch until the last has been taken, so while
// the Sink fails, usage adds up in the Recorder.
type Flusher struct {
	recorder *Recorder
	sink     Sink
	host     Host
	node     string
	stopping atomic.Bool // work is no longer paced

	flushing sync.Mutex
	number   uint64 // of the last batch that was taken
	nextPart int
	upEnd    Slot
	hour     Hour // when counts were last dropped

	// A reader that holds mu finds all usage in the Recorder, in waiting or in the Sink.
	mu      sync.RWMutex
	waiting *Batch
	started Slot
}

// NewFlusher connects a Recorder to a Sink.
func NewFlusher(recorder *Recorder, sink Sink, host Host) *Flusher {
	return &Flusher{recorder: recorder, sink: sink, host: host, node: rand.Text()}
}

// Run flushes every 2 seconds until ctx ends. Call Flush once more when nothing more will be recorded.
func (f *Flusher) Run(ctx context.Context) {
	context.AfterFunc(ctx, func() { f.stopping.Store(true) })
	f.host.repeat(ctx, "usage_flush", interval, func(now time.Time) error { return f.flush(now, partsEachFlush) })
}

// Flush hands over everything that was recorded.
func (f *Flusher) Flush(now time.Time) error { return f.flush(now, partCount) }

func (f *Flusher) hasWaiting() bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.waiting != nil
}

// flushSamples hands over all but the hourly counts.
func (f *Flusher) flushSamples(now time.Time) error { return f.flush(now, 0) }

// flush hands over the samples, the breaches, and the counts of the next so many parts that have any.
func (f *Flusher) flush(now time.Time, parts int) error {
	f.flushing.Lock()
	defer f.flushing.Unlock()
	if err := f.deliver(); err != nil {
		// The hour that has just ended is kept too, so that a short failure costs nothing.
		if hour := HourOf(now); hour != f.hour {
			f.hour = hour
			f.recorder.dropCountsBefore(hour - 1)
		}
		return err
	}

	batch := &Batch{Node: f.node, Number: f.number + 1}
	pacer := f.pacer()
	f.mu.Lock()
	if f.upEnd == 0 {
		f.started, f.upEnd = SlotOf(now), SlotOf(now)
	}
	if end := SlotOf(now) + 1; end != f.upEnd {
		if end > f.upEnd+leapDays*slotsPerDay { // a wrong clock must not vouch for years to come
			f.upEnd = end - 1
		}
		batch.UpFrom, batch.UpEnd, f.upEnd = min(f.upEnd, end-1), end, end
	}
	batch.Traffic, batch.Breaches = f.recorder.takeTraffic(), f.recorder.takeBreaches()
	f.waiting = batch
	var work workspace
	for visited := 0; visited < partCount && parts > 0; visited++ {
		pacer.Pause()
		if batch.full() {
			f.mu.Unlock()
			if err := f.deliver(); err != nil {
				return err
			}
			batch = &Batch{Node: f.node, Number: f.number + 1}
			f.mu.Lock()
			f.waiting = batch
		}
		before := len(batch.Counts)
		if batch.Counts = f.recorder.takeCounts(batch.Counts, f.nextPart, &work); len(batch.Counts) > before {
			parts--
		}
		f.nextPart = (f.nextPart + 1) % partCount
	}
	f.mu.Unlock()
	return f.deliver()
}

// full keeps a commit short, since it cannot be paced. Each part is rewritten whole, however little it adds.
func (b *Batch) full() bool {
	size := 0
	for i := range b.Counts {
		size += len(b.Counts[i].Encoded)
	}
	return size > 128<<10 || len(b.Counts) >= 20
}

func (f *Flusher) deliver() error {
	if f.waiting == nil {
		return nil
	}
	if !f.waiting.empty() {
		if err := f.sink.Commit(f.waiting); err != nil {
			return err
		}
		f.number = f.waiting.Number
	}
	f.mu.Lock()
	f.waiting = nil
	f.mu.Unlock()
	return nil
}
