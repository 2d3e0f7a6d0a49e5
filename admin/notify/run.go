package notify

import (
	"context"
	"maps"
	"sync"
)

// Run keeps each webhook's queue going until ctx ends. It reports the failures of the database.
func (w *Webhooks) Run(ctx context.Context, report func(error)) {
	var queues sync.WaitGroup
	defer queues.Wait()
	running := map[string]context.CancelFunc{}
	for {
		w.mu.Lock()
		hooks := maps.Clone(w.hooks)
		w.mu.Unlock()
		for id, stop := range running {
			if hooks[id] == nil {
				stop()
				delete(running, id)
			}
		}
		for id, h := range hooks {
			if running[id] != nil {
				continue
			}
			own, stop := context.WithCancel(ctx)
			running[id] = stop
			queues.Go(func() {
				defer stop()
				h.queue.run(own, report)
				if _, err := w.find(id); err != nil { // it was deleted, and its queue writes nothing more
					report(w.store.DeleteDeliveries(id))
				}
			})
		}
		select {
		case <-ctx.Done():
			return
		case <-w.changed:
		}
	}
}

// Health adds up that of all webhooks. Of the times, it has only OldestPending.
func (w *Webhooks) Health() (sum Health) {
	for _, one := range w.List() {
		sum.Pending, sum.Failed, sum.FailedAttempts = sum.Pending+one.Pending, sum.Failed+one.Failed, sum.FailedAttempts+one.FailedAttempts
		if one.OldestPending != nil && (sum.OldestPending == nil || one.OldestPending.Before(*sum.OldestPending)) {
			sum.OldestPending = one.OldestPending
		}
	}
	return sum
}

// signal wakes whoever waits on a channel with room for one, without waiting itself.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
