package notify

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/limiterd/limiterd/engine/event"
)

// valveQuiet is how long after one valve.tripped a customer has no other.
const valveQuiet = time.Hour

// ValveLog is the log of events, as Valves needs it.
type ValveLog interface {
	ScanEvents(after uint64, visit func(position uint64, e event.Event) bool) error
	AppendEvents(events ...event.Event) error
}

// Valves turns the states of safety valves into events, at most one pair an hour for a customer. A valve that trips
// again sooner gets its event when the hour is over, if it is still tripped. It is safe for concurrent use.
type Valves struct {
	log ValveLog

	mu      sync.Mutex
	tripped map[string]bool

	announced map[string]announcement // only Announce uses it
}

// announcement is a customer's latest valve.tripped.
type announcement struct {
	at     time.Time
	closed bool
}

// LoadValves reads from the log what has been announced.
func LoadValves(log ValveLog) (*Valves, error) {
	v := &Valves{log: log, tripped: map[string]bool{}, announced: map[string]announcement{}}
	return v, log.ScanEvents(0, func(_ uint64, e event.Event) bool {
		var data event.ValveData
		if (e.Type == event.ValveTripped || e.Type == event.ValveClosed) && json.Unmarshal(e.Data, &data) == nil {
			v.announced[e.Customer] = announcement{data.TrippedAt, e.Type == event.ValveClosed}
		}
		return true
	})
}

// Note is told when a valve trips or closes. It does not wait for the disk.
func (v *Valves) Note(customer string, tripped bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.tripped[customer] = true; !tripped {
		delete(v.tripped, customer)
	}
}

// Announce stores the events that are due. It asks isTripped before it announces that a valve has closed, since
// just after a start Note has not yet been told of any. Calls must not overlap.
func (v *Valves) Announce(now time.Time, isTripped func(customer string) bool) error {
	now = now.UTC().Truncate(time.Second)
	v.mu.Lock()
	tripped := maps.Clone(v.tripped)
	v.mu.Unlock()
	maps.DeleteFunc(v.announced, func(_ string, a announcement) bool { return a.closed && now.Sub(a.at) >= valveQuiet })

	due := map[string]announcement{}
	for customer, a := range v.announced {
		if !a.closed && !tripped[customer] && !isTripped(customer) {
			due[customer] = announcement{a.at, true}
		}
	}
	for customer := range tripped {
		if _, recent := v.announced[customer]; !recent {
			due[customer] = announcement{at: now}
		}
	}
	var events []event.Event
	var failure error
	for _, customer := range slices.Sorted(maps.Keys(due)) {
		what := event.ValveTripped
		if due[customer].closed {
			what = event.ValveClosed
		}
		e, err := event.New(what, now, customer, event.ValveData{TrippedAt: due[customer].at})
		events, failure = append(events, e), errors.Join(failure, err)
	}
	if len(events) == 0 || failure != nil {
		return failure
	}
	if err := v.log.AppendEvents(events...); err != nil {
		return err
	}
	maps.Copy(v.announced, due)
	return nil
}
