package counter

import (
	"errors"
	"fmt"
)

// A snapshot is little-endian 64-bit words. Two 32-bit fields share a word, the first in its low half.
//
// A shard's is: versionMark with the version; the shard's time; the number of entries of each kind; then the entries
// of each kind in key order, as its own file describes. Version 1 has no first word, and only the first three kinds.
//
// That of the tickets is: versionMark with the version; for each entry its serial, when it lapses, when it expires,
// its slot's key, and issuer|slot's shard; then 0.
const (
	// SnapshotVersion is the version that Snapshot writes.
	SnapshotVersion = 2
	// versionMark is a negative time, which version 1 cannot start with.
	versionMark = 0xffff_ffff << 32

	// Parts is the number of pieces in which a table is swept and saved: its shards, then its tickets.
	Parts      = Shards + 1
	ticketPart = Shards
)

var (
	// ErrDamaged reports a snapshot that no Table wrote.
	ErrDamaged = errors.New("the snapshot of limit state is damaged")
	// ErrUnknownVersion reports a snapshot that a later release wrote.
	ErrUnknownVersion = errors.New("the snapshot of limit state is of a later release")
)

// CheckVersion refuses a version of snapshots that this release cannot read.
func CheckVersion(version uint64) error {
	if version > SnapshotVersion {
		return fmt.Errorf("%w: it has version %d, and this one reads up to %d", ErrUnknownVersion, version, SnapshotVersion)
	}
	return nil
}

// Changes is a number that grows with every change to a part.
func (t *Table) Changes(part int) uint64 {
	if part == ticketPart {
		t.tickets.mu.Lock()
		defer t.tickets.mu.Unlock()
		return t.tickets.changes
	}
	s := &t.shards[part]
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changes
}

// Snapshot appends one part to dst, and gives a value of its Changes that the snapshot is at least as new as.
func (t *Table) Snapshot(dst []byte, part int) (_ []byte, changes uint64) {
	dst = appendWords(dst, versionMark|SnapshotVersion)
	if part == ticketPart {
		changes = t.Changes(part)
		return t.tickets.write(dst), changes
	}
	s := &t.shards[part]
	s.mu.Lock()
	defer s.mu.Unlock()
	dst = appendWords(dst, uint64(s.now))
	for _, algorithm := range algorithms {
		dst = appendWords(dst, uint64(algorithm.entries(s).Len()))
	}
	for _, algorithm := range algorithms {
		dst = algorithm.write(dst, s)
	}
	return dst, s.changes
}

// Restore fills an empty part from its snapshot. After an error it is still empty.
func (t *Table) Restore(part int, snapshot []byte) error {
	in := &words{rest: snapshot, version: 1}
	if ahead := *in; ahead.next()&versionMark == versionMark {
		in.version = in.next() &^ versionMark
		in.damaged = in.version < 2
	}
	if err := CheckVersion(in.version); err != nil {
		return err
	}
	if part == ticketPart {
		return t.restoreTickets(in)
	}
	return t.restoreShard(&t.shards[part], in)
}

func (t *Table) restoreShard(s *shard, in *words) error {
	loaded := &shard{now: int64(in.next())}
	var sizes [kinds]uint64
	for kind := range kinds {
		if in.version > 1 || kind <= Valve {
			sizes[kind] = in.next()
		}
	}
	for kind, n := range sizes {
		algorithms[kind].read(in, loaded, n)
	}
	if !in.whole() || loaded.now < 0 {
		return ErrDamaged
	}
	s.lock(loaded.now)
	defer s.mu.Unlock()
	s.shardState = loaded.shardState
	for kind := range kinds {
		eachKey(algorithms[kind].entries(s), func(key uint64) { t.count(kind, key, 1) })
	}
	return nil
}

// write lets go of the lock now and then, so that checks do not wait for a long list.
func (ts *tickets) write(dst []byte) []byte {
	const atOnce = 4096
	for next, more := uint64(0), true; more; {
		ts.mu.Lock()
		at := ts.search(next)
		for end := at + atOnce; at < len(ts.list) && (at < end || ts.list[at].serial < next); at++ {
			e := &ts.list[at]
			if next = e.serial + 1; !e.ended {
				dst = appendWords(dst, e.serial, uint64(e.lapses), uint64(e.expires), e.slotKey, join(e.issuer, uint32(e.slotShard)))
			}
		}
		more = at < len(ts.list)
		ts.mu.Unlock()
	}
	return appendWords(dst, 0)
}

func (t *Table) restoreTickets(in *words) error {
	var list []ticketEntry
	for last, serial := uint64(0), in.next(); serial != 0; last, serial = serial, in.next() {
		e := ticketEntry{serial: serial, lapses: int64(in.next()), expires: int64(in.next()), slotKey: in.next()}
		issuer, shard := split(in.next())
		e.issuer, e.slotShard = issuer, uint16(shard)
		in.damaged = in.damaged || serial < last || serial+1 == 0 || shard >= Shards
		list = append(list, e)
	}
	if !in.whole() || in.version < 2 {
		return ErrDamaged
	}
	t.tickets.mu.Lock()
	defer t.tickets.mu.Unlock()
	t.tickets.list = list
	t.entries.Add(int64(len(list)))
	return nil
}
