package storage

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"sync"
	"time"
)

// The spool bucket holds a follower's batches of usage, by a rising number and the time of their making.
const spoolBucket = "spool"

// Spool keeps a follower's usage until the primary has committed it. It is safe for concurrent use.
type Spool struct {
	db *DB

	writing sync.Mutex
	next    uint64

	mu      sync.Mutex
	batches int
	bytes   int
	oldest  time.Time
}

// OpenSpool finds what an earlier run left.
func (db *DB) OpenSpool() (*Spool, error) {
	s := &Spool{db: db}
	return s, db.view(func(root bucket) error {
		return root.in(spoolBucket).scan(nil, nil, func(key, batch []byte) error {
			number, made := parseSpoolKey(key)
			s.bytes += len(batch)
			if s.next, s.batches = number+1, s.batches+1; s.batches == 1 {
				s.oldest = made
			}
			return nil
		})
	})
}

func spoolKey(number uint64, made time.Time) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, number), uint64(made.Unix()))
}

func parseSpoolKey(key []byte) (number uint64, made time.Time) {
	return binary.BigEndian.Uint64(key), time.Unix(int64(binary.BigEndian.Uint64(key[8:])), 0)
}

// Add has the batch on disk when it returns nil.
func (s *Spool) Add(now time.Time, batch []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.db.update(func(root bucket) error { return root.in(spoolBucket).fillPages().put(spoolKey(s.next, now), batch) }); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next, s.batches, s.bytes = s.next+1, s.batches+1, s.bytes+len(batch); s.batches == 1 {
		s.oldest = now
	}
	return nil
}

// AddWithin is Add, unless the batches already take that many bytes.
func (s *Spool) AddWithin(limit int, now time.Time, batch []byte) error {
	s.mu.Lock()
	full := s.bytes >= limit
	s.mu.Unlock()
	if full {
		return fmt.Errorf("%d MiB of usage wait on this node's disk for the primary, so more waits in memory", limit>>20)
	}
	return s.Add(now, batch)
}

// Oldest gives the first batches, up to a count and until they pass a size, and the number of the last of them.
func (s *Spool) Oldest(count, size int) (batches [][]byte, last uint64, _ error) {
	err := s.db.view(func(root bucket) error {
		return root.in(spoolBucket).scan(nil, nil, func(key, batch []byte) error {
			batches = append(batches, bytes.Clone(batch))
			last, _ = parseSpoolKey(key)
			if size -= len(batch); size <= 0 || len(batches) == count {
				return errStop
			}
			return nil
		})
	})
	return batches, last, err
}

// Drop removes the batches up to and with that number.
func (s *Spool) Drop(last uint64) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	var keys [][]byte
	var oldest time.Time
	var freed int
	err := s.db.update(func(root bucket) error {
		b := root.in(spoolBucket)
		err := b.scan(nil, nil, func(key, batch []byte) error {
			if number, made := parseSpoolKey(key); number > last {
				oldest = made
				return errStop
			}
			keys, freed = append(keys, bytes.Clone(key)), freed+len(batch)
			return nil
		})
		for i := 0; i < len(keys) && err == nil; i++ {
			err = b.delete(keys[i])
		}
		return err
	})
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.batches, s.bytes, s.oldest = s.batches-len(keys), s.bytes-freed, oldest
	}
	return err
}

// Backlog counts the batches, and says how long the first has waited.
func (s *Spool) Backlog(now time.Time) (batches int, age time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.batches == 0 {
		return 0, 0
	}
	return s.batches, max(now.Sub(s.oldest), 0)
}
