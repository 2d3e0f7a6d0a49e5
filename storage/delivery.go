package storage

import (
	"encoding/binary"
	"errors"

	"github.com/limiterd/limiterd/engine/event"
)

// These hold what package admin/notify encodes.
const (
	webhookBucket        = "webhooks"
	deliveryBucket       = "deliveries"       // by receiver, "/", the event's position in 8 bytes, and the address
	deliveryCursorBucket = "delivery_cursors" // by receiver
)

// Webhooks is the webhooks, by id.
func (db *DB) Webhooks() Records { return Records{db, webhookBucket} }

func deliveryKey(receiver string, position uint64, to string) []byte {
	return append(binary.BigEndian.AppendUint64([]byte(receiver+"/"), position), to...)
}

// endOfDeliveries follows all of a receiver's keys, since "0" follows "/".
func endOfDeliveries(receiver string) []byte { return []byte(receiver + "0") }

// DeliveryCursor is the position of the last event that was queued for a receiver, or passed over.
func (db *DB) DeliveryCursor(receiver string) (position uint64, found bool, err error) {
	var stored *uint64
	err = db.view(func(root bucket) error { return root.in(deliveryCursorBucket).getJSON([]byte(receiver), &stored) })
	if stored == nil {
		return 0, false, err
	}
	return *stored, true, err
}

// SaveDeliveries writes records and the receiver's cursor in one transaction.
func (db *DB) SaveDeliveries(receiver string, cursor uint64, records []event.DeliveryRecord) error {
	return db.update(func(root bucket) error {
		deliveries := root.in(deliveryBucket)
		for _, r := range records {
			if err := deliveries.put(deliveryKey(receiver, r.Position, r.To), r.Encoded); err != nil {
				return err
			}
		}
		return root.in(deliveryCursorBucket).putJSON([]byte(receiver), cursor)
	})
}

// ScanDeliveries visits a receiver's records newest first, from below a position and address (0 for all), until visit returns false.
func (db *DB) ScanDeliveries(receiver string, beforePosition uint64, beforeTo string, visit func(record []byte) bool) error {
	end := endOfDeliveries(receiver)
	if beforePosition > 0 {
		end = deliveryKey(receiver, beforePosition, beforeTo)
	}
	return db.view(func(root bucket) error {
		return root.in(deliveryBucket).scanBack(deliveryKey(receiver, 0, ""), end, func(_, record []byte) error {
			if !visit(record) {
				return errStop
			}
			return nil
		})
	})
}

// DeleteDeliveries forgets a receiver.
func (db *DB) DeleteDeliveries(receiver string) error {
	return db.update(func(root bucket) error {
		return errors.Join(
			root.in(deliveryBucket).deleteRange(deliveryKey(receiver, 0, ""), endOfDeliveries(receiver)),
			root.in(deliveryCursorBucket).delete([]byte(receiver)),
		)
	})
}

// deleteDeliveriesBefore deletes every receiver's records of the events before a position.
func deleteDeliveriesBefore(root bucket, position uint64) error {
	return root.in(deliveryCursorBucket).scan(nil, nil, func(receiver, _ []byte) error {
		return root.in(deliveryBucket).deleteRange(deliveryKey(string(receiver), 0, ""), deliveryKey(string(receiver), position, ""))
	})
}
