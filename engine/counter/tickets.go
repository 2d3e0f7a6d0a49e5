package counter

import (
	"cmp"
	"slices"
	"sync"

	"github.com/limiterd/limiterd/engine/limit"
)

// tickets are those that can still be settled, oldest first. Its lock is taken before a shard's.
type tickets struct {
	mu      sync.Mutex
	list    []ticketEntry // by serial
	first   int           // all before it have ended
	ended   int           // entries that wait to be dropped from the list
	changes uint64
}

// ticketEntry is a ticket and one of its slots, if it has any. A ticket with more slots has an entry for each.
type ticketEntry struct {
	serial    uint64
	lapses    int64
	expires   int64  // when it is forgotten
	slotKey   uint64 // 0 for no slot
	issuer    uint32
	slotShard uint16
	ended     bool
}

func (ts *tickets) len() int { return len(ts.list) - ts.ended }

// search finds where the entries of a serial start, or would.
func (ts *tickets) search(serial uint64) int {
	at, _ := slices.BinarySearchFunc(ts.list, serial, func(e ticketEntry, serial uint64) int { return cmp.Compare(e.serial, serial) })
	return at
}

// find gives the entries of a ticket that has not ended.
func (ts *tickets) find(id TicketID) []ticketEntry {
	start := ts.search(id.Serial)
	end := start
	for end < len(ts.list) && ts.list[end].serial == id.Serial && ts.list[end].issuer == id.Issuer && !ts.list[end].ended {
		end++
	}
	return ts.list[start:end]
}

// compact drops the entries that have ended once they are a third of the list, so that each costs a few moves at most.
func (ts *tickets) compact() {
	if ts.ended*3 > len(ts.list) {
		ts.list = slices.DeleteFunc(ts.list, func(e ticketEntry) bool { return e.ended })
		ts.first, ts.ended = 0, 0
	}
}

// Tickets counts the entries that are of tickets.
func (t *Table) Tickets() int {
	t.tickets.mu.Lock()
	defer t.tickets.mu.Unlock()
	return t.tickets.len()
}

// remember adds the ticket of a request that was allowed. If there is no room, the oldest tickets lapse.
func (t *Table) remember(now int64, r *Request) {
	var buffer [4]ticketEntry
	entries, id := buffer[:0], r.Ticket.ID
	entry := ticketEntry{serial: id.Serial, issuer: id.Issuer, lapses: now + r.Ticket.Lifetime, expires: now + limit.TicketMemory}
	for i := range r.Charges {
		if c := &r.Charges[i]; c.Limit.Kind == Concurrency && c.Fits {
			entry.slotShard, entry.slotKey, entry.lapses = c.work.shard, c.work.key, c.At+r.Ticket.Lifetime
			entries = append(entries, entry)
		}
	}
	if len(entries) == 0 {
		entries = append(entries, entry)
	}

	ts, needed := &t.tickets, demand{entries: int64(len(entries))}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for ts.len() > 0 && int64(ts.len())+needed.entries > t.quarter() {
		t.endOldest()
	}
	for i := 0; i < len(entries) && !t.hasRoom(needed); i++ {
		if !t.evict(now, int(id.Serial%Shards), false) && ts.len() > 0 {
			t.endOldest()
		}
	}
	at := len(ts.list)
	for at > 0 && ts.list[at-1].serial >= id.Serial { // another goroutine overtook this one
		at--
	}
	ts.list, ts.first = slices.Insert(ts.list, at, entries...), min(ts.first, at)
	ts.changes++
	t.entries.Add(needed.entries)
}

func (t *Table) endOldest() {
	ts := &t.tickets
	for ts.list[ts.first].ended {
		ts.first++
	}
	for serial := ts.list[ts.first].serial; ts.first < len(ts.list) && ts.list[ts.first].serial == serial; ts.first++ {
		t.endEntry(&ts.list[ts.first])
		t.evicted.Add(1)
	}
	ts.compact()
}

// endTicket forgets a ticket and frees its slots. It says whether the ticket could still be settled.
func (t *Table) endTicket(now int64, id TicketID) (remembered bool) {
	ts := &t.tickets
	ts.mu.Lock()
	defer ts.mu.Unlock()
	entries := ts.find(id)
	for i := range entries {
		remembered = now < entries[i].expires
		t.endEntry(&entries[i])
	}
	ts.compact()
	return remembered
}

func (t *Table) endEntry(e *ticketEntry) {
	if e.ended {
		return
	}
	t.moveSlot(e, 0)
	e.ended = true
	t.tickets.ended++
	t.tickets.changes++
	t.entries.Add(-1)
}

// renewTicket puts off the lapse of a ticket that has not lapsed, and says whether there was one.
func (t *Table) renewTicket(now int64, ticket Ticket) bool {
	ts := &t.tickets
	ts.mu.Lock()
	defer ts.mu.Unlock()
	entries := ts.find(ticket.ID)
	if len(entries) == 0 || now >= entries[0].lapses {
		return false
	}
	for i := range entries {
		e := &entries[i]
		t.moveSlot(e, now+ticket.Lifetime)
		e.lapses, e.expires = now+ticket.Lifetime, max(e.expires, now+ticket.Lifetime)
	}
	ts.changes++
	return true
}

// moveSlot makes an entry's slot, if it still has one, lapse at another time. At 0 it is freed.
func (t *Table) moveSlot(e *ticketEntry, lapses int64) {
	if e.slotKey == 0 {
		return
	}
	s := &t.shards[e.slotShard]
	s.mu.Lock()
	defer s.mu.Unlock()
	if slots := s.slots.Get(e.slotKey); slots != nil && e.lapses > s.now && slots.Free(e.lapses) {
		if s.changes++; lapses > 0 {
			slots.Take(s.now, lapses)
		}
	}
}

// sweepTickets forgets the oldest tickets that have expired, and gives memory back.
func (t *Table) sweepTickets(now int64) {
	ts := &t.tickets
	ts.mu.Lock()
	defer ts.mu.Unlock()
	// Only a ticket that was renewed outlives a later one, so the search ends at the first other that is in date.
	for i := ts.first; i < len(ts.list); i++ {
		if e := &ts.list[i]; now >= e.expires {
			t.endEntry(e)
		} else if !e.ended && e.expires > e.lapses {
			break
		}
	}
	if ts.compact(); len(ts.list) < cap(ts.list)/4 {
		ts.list = slices.Clone(ts.list)
	}
}
