package storage

import (
	"bytes"
	"errors"
	"time"

	"github.com/limiterd/limiterd/engine/event"
)

// eventBucket holds events as JSON, by their position in 8 bytes.
const eventBucket = "events"

// eventsExpiredAtOnce keeps a transaction short.
const eventsExpiredAtOnce = 2000

// AppendEvents stores events whose cause is not in the database.
func (db *DB) AppendEvents(events ...event.Event) error {
	return db.update(func(root bucket) error { return appendEvents(root, events...) })
}

func appendEvents(root bucket, events ...event.Event) error {
	if len(events) == 0 {
		return nil
	}
	log := root.in(eventBucket).fillPages()
	last, err := log.lastNumber()
	for i := 0; i < len(events) && err == nil; i++ {
		last++
		err = log.putJSON(numberKey(last), events[i])
	}
	return err
}

// LastEventPosition is 0 if there has been no event.
func (db *DB) LastEventPosition() (position uint64, err error) {
	err = db.view(func(root bucket) (err error) {
		position, err = root.in(eventBucket).lastNumber()
		return err
	})
	return position, err
}

// ScanEvents visits the events that follow a position, oldest first, until visit returns false.
func (db *DB) ScanEvents(after uint64, visit func(position uint64, e event.Event) bool) error {
	return db.FindEvents(event.Query{After: after}, visit)
}

// FindEvents visits the events that a query picks, until visit returns false.
func (db *DB) FindEvents(q event.Query, visit func(position uint64, e event.Event) bool) error {
	return db.view(func(root bucket) error {
		return root.in(eventBucket).scanNumbered(q.After, q.NewestFirst, func(position uint64, value []byte) error {
			if !bytes.Contains(value, []byte(q.Customer)) { // an id needs no escapes, and this is far cheaper than decoding
				return nil
			}
			var e event.Event
			if err := decodeJSON(numberKey(position), value, &e); err != nil {
				return err
			}
			if (q.Customer == "" || q.Customer == e.Customer) && !visit(position, e) {
				return errStop
			}
			return nil
		})
	})
}

// ExpireEvents deletes some of the events from before a time, with their deliveries. The newest event stays, so that
// no position is used twice. An event that a wrong clock has dated in the future goes with the next one that expires.
func (db *DB) ExpireEvents(before time.Time) error {
	future := before.Add(event.Retention + 24*time.Hour)
	var keepFrom uint64
	seen, lastExpired := 0, false
	err := db.ScanEvents(0, func(position uint64, e event.Event) bool {
		expired := e.Time.Before(before)
		if seen++; seen > 1 && (expired || lastExpired) {
			keepFrom = position
		}
		lastExpired = expired
		return (expired || e.Time.After(future)) && (keepFrom == 0 || seen <= eventsExpiredAtOnce)
	})
	if err != nil || keepFrom == 0 {
		return err
	}
	return db.update(func(root bucket) error {
		return errors.Join(root.in(eventBucket).deleteRange(nil, numberKey(keepFrom)), deleteDeliveriesBefore(root, keepFrom))
	})
}
