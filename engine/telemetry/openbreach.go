package telemetry

import (
	"hash/maphash"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
)

// openBreaches holds a Breach for each identity and limit whose minute is running: Time is that of its last line,
// and Count the denials since. Real and shadow denials are kept apart, so that one never delays or hides the other.
type openBreaches struct {
	byKey  map[breachKey]*engine.Breach
	queues [callerClasses]breachQueue
	// The map is too slow for a flood, so two tables by a cheap hash stand before it. Most of a million
	// identities find that no entry shares their hash, and a few identities find their own entry.
	seed    maphash.Seed
	entries *[1 << 16]uint32
	recent  *[1 << 13]*engine.Breach
}

type breachKey struct {
	identity  identity.ID
	limitName string
	shadow    bool
}

func keyOf(b *engine.Breach) breachKey { return breachKey{b.Identity, b.LimitName, b.Shadow} }

func newOpenBreaches() openBreaches {
	return openBreaches{
		byKey: map[breachKey]*engine.Breach{}, seed: maphash.MakeSeed(), entries: new([1 << 16]uint32), recent: new([1 << 13]*engine.Breach),
	}
}

// slots returns the identity's places in the two tables.
func (o *openBreaches) slots(id *identity.ID) (entries *uint32, recent **engine.Breach) {
	const golden = 0x9e3779b97f4a7c15
	hash := (id.Hi ^ id.Lo) * golden
	if id.Name != "" {
		hash = maphash.String(o.seed, id.Name)
	}
	return &o.entries[hash>>48], &o.recent[hash>>51]
}

// find returns an entry, or nil.
func (o *openBreaches) find(id *identity.ID, limitName string, shadow bool) *engine.Breach {
	entries, recent := o.slots(id)
	if *entries == 0 {
		return nil
	}
	if b := *recent; b == nil || b.Shadow != shadow || b.Identity != *id || b.LimitName != limitName {
		*recent = o.byKey[breachKey{*id, limitName, shadow}]
	}
	return *recent
}

func (o *openBreaches) add(b *engine.Breach) {
	o.byKey[keyOf(b)] = b
	entries, _ := o.slots(&b.Identity)
	*entries++
	o.queues[classOf(&b.Identity)].push(b)
}

// forget drops an entry that has left its queue.
func (o *openBreaches) forget(b *engine.Breach) {
	delete(o.byKey, keyOf(b))
	entries, recent := o.slots(&b.Identity)
	*entries--
	*recent = nil
}

// A breachQueue holds entries in the order in which their minutes end.
type breachQueue []*engine.Breach

func (q *breachQueue) push(b *engine.Breach) { *q = append(*q, b) }

// oldest returns the head, or nil.
func (q *breachQueue) oldest() *engine.Breach {
	if len(*q) == 0 {
		return nil
	}
	return (*q)[0]
}

func (q *breachQueue) pop() *engine.Breach {
	b := (*q)[0]
	(*q)[0] = nil
	*q = (*q)[1:]
	return b
}
