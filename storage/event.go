package storage

import (
	"encoding/binary"

	"github.com/limiterd/limiterd/engine/event"
)

// eventBucket holds events as JSON, by their position in 8 bytes. Positions start at 1, and rise in the order of commits.
const eventBucket = "events"

func eventKey(position uint64) []byte { return binary.BigEndian.AppendUint64(nil, position) }

func appendEvents(root bucket, events ...event.Event) error {
	log := root.in(eventBucket).packed()
	var last uint64
	err := log.scanBack(nil, nil, func(key, _ []byte) error {
		last = binary.BigEndian.Uint64(key)
		return errStop
	})
	for i := 0; i < len(events) && err == nil; i++ {
		last++
		err = log.putJSON(eventKey(last), events[i])
	}
	return err
}

// ScanEvents visits the events that follow a position, oldest first, until visit returns false.
func (db *DB) ScanEvents(after uint64, visit func(position uint64, e event.Event) bool) error {
	return db.view(func(root bucket) error {
		return root.in(eventBucket).scan(eventKey(after+1), nil, func(key, value []byte) error {
			var e event.Event
			if err := decodeJSON(key, value, &e); err != nil {
				return err
			}
			if !visit(binary.BigEndian.Uint64(key), e) {
				return errStop
			}
			return nil
		})
	})
}
