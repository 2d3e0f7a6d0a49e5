package redis

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/limit"
)

// stateID names one limit's state for one caller.
type stateID struct {
	Key   counter.Key
	State uint64
}

func stateOf(c *counter.Charge) stateID { return stateID{c.Key, c.Limit.State} }

// keySize is the length of every key of limit state.
const keySize = len("limiterd:{0000}:") + 20

// appendKey writes the state's key in Redis. The group is the hash tag, so a request's keys share a Cluster slot.
func (id stateID) appendKey(dst []byte, group uint16) []byte {
	var raw [26]byte
	binary.BigEndian.PutUint16(raw[:], group)
	dst = append(hex.AppendEncode(append(dst, "limiterd:{"...), raw[:2]), "}:"...)
	binary.BigEndian.PutUint16(raw[:], id.Key.Tag)
	binary.BigEndian.PutUint64(raw[2:], id.Key.Hi)
	binary.BigEndian.PutUint64(raw[10:], id.Key.Lo)
	binary.BigEndian.PutUint64(raw[18:], id.State)
	sum := sha256.Sum256(raw[:])
	return base64.RawURLEncoding.AppendEncode(dst, sum[:15])
}

func (id stateID) key(group uint16) string { return string(id.appendKey(nil, group)) }

// lifetime is how long, in milliseconds, state may take to become fresh again after it was written.
func lifetime(l *counter.Limit) int64 {
	switch l.Kind {
	case counter.Window:
		return l.Window.Seconds*1000*limit.MaxHits/(limit.MaxHits-1) + 1
	case counter.Bucket:
		seconds := int64(limit.MaxWindowSeconds)
		if rate := l.Bucket.Rate; rate.Tokens > 0 {
			seconds = min(seconds, l.Bucket.Burst*int64(rate.Seconds)/int64(rate.Tokens)+1)
		}
		if l.Pinned {
			seconds += 3600 // a customer's tier may be slowed meanwhile
		}
		return seconds * 1000
	default:
		return limit.ValveHold / 1000
	}
}

// The first byte of what the script says about a charge.
const (
	markDormant = iota
	markFresh
)

// answer reads the script's answer. Past its end it gives zeros, and is malformed.
type answer struct {
	rest      string
	malformed bool
	hits      [limit.MaxHits + 1]limit.Hit
}

func (a *answer) uint(size int) (value uint64) {
	if len(a.rest) < size {
		a.malformed = true
		return 0
	}
	for i := range size {
		value |= uint64(a.rest[i]) << (8 * i)
	}
	a.rest = a.rest[size:]
	return value
}

func (a *answer) uint32() uint32 { return uint32(a.uint(4)) }

func (a *answer) number() int64 {
	number := math.Float64frombits(a.uint(8))
	a.malformed = a.malformed || !(number >= 0 && number < 1<<53)
	return int64(number)
}

func (a *answer) rate() limit.Rate {
	rate := limit.Rate{Tokens: a.uint32(), Seconds: a.uint32()}
	a.malformed = a.malformed || rate.Seconds == 0
	return rate
}

// entry reads the state that a charge met at now. Its hits are good until the next call.
func (a *answer) entry(l *counter.Limit, now int64) (e counter.Entry, dormant bool) {
	e = counter.Entry{Now: now, Hits: a.hits[:0]}
	if mark := a.uint(1); mark == markDormant || mark == markFresh {
		return e, mark == markDormant
	}
	at := a.number()
	e.Now = max(now, at)
	switch l.Kind {
	case counter.Window:
		a.uint32() // the sum of the hits
		label, count, older := uint8(a.uint(1)), a.uint32(), a.uint(1)
		newest := uint32(l.Window.Tick(at))
		for lastAge := uint8(limit.MaxHits); older > 0 && !a.malformed; older-- {
			age := label - uint8(a.uint(1))
			a.malformed, lastAge = a.malformed || age == 0 || age >= lastAge, age
			e.Hits = append(e.Hits, limit.Hit{Tick: newest - uint32(age), Count: a.uint32()})
		}
		e.Hits = append(e.Hits, limit.Hit{Tick: newest, Count: count})
	case counter.Bucket:
		e.Bucket = limit.BucketState{At: at, Carry: uint64(a.number()), Used: a.uint32(), Burst: a.uint32(), Rate: a.rate()}
	case counter.Valve:
		e.Valve = limit.ValveState{At: at, Drained: uint64(a.number()), Until: at + a.number(), Threshold: a.rate()}
	}
	return e, false
}
