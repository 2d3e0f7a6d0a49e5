package counter

import "math/bits"

// ShardOf is the shard that holds all of a caller's state.
func (t *Table) ShardOf(key Key) int {
	index, _ := t.locate(key, 0, false)
	return int(index)
}

// The lowest bits of an entry's key say how it may be evicted.
const (
	pinnedBit = 1
	keyedBit  = 2
)

func (t *Table) locateCharge(wall int64, c *Charge) {
	state := c.Limit.State
	if c.Limit.Kind == Quota {
		c.work.periodEnd = c.Limit.Quota.Period.End(wall)
		state = c.Limit.stateUntil(c.work.periodEnd)
	}
	c.work.shard, c.work.key = t.locate(c.Key, state, c.Limit.Pinned)
}

// locate is part of the stored format.
func (t *Table) locate(key Key, state uint64, pinned bool) (index uint16, entryKey uint64) {
	hi, lo := bits.Mul64(key.Hi^t.seed[0], key.Lo^t.seed[1])
	hi, lo = hi^t.seed[2]^uint64(key.Tag), lo^t.seed[3]
	entryKey = max(fold(hi^state, lo)&^(pinnedBit|keyedBit), 4)
	if pinned || key == (Key{}) {
		entryKey |= pinnedBit
	} else if key.Keyed() {
		entryKey |= keyedBit
	}
	return uint16(fold(hi, lo) % Shards), entryKey
}

func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}
