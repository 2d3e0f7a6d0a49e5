package record

import (
	"slices"

	"github.com/limiterd/limiterd/engine"
	"github.com/limiterd/limiterd/engine/identity"
	"github.com/limiterd/limiterd/engine/usage"
)

// Unstored reads what this node has counted and not yet stored.
type Unstored struct {
	recorder *Recorder
	// Waiting is the batch on its way to the Sink, or an empty one. A reader that finds it stored already replaces it
	// with an empty one.
	Waiting *usage.Batch
	// Started is the slot in which this node first flushed, or 0.
	Started usage.Slot
}

// Inspect calls read, and makes no new batch until it returns. Requests go on being counted.
func (r *Recorder) Inspect(read func(*Unstored) error) error {
	r.handover.RLock()
	defer r.handover.RUnlock()
	u := &Unstored{recorder: r, Waiting: r.waiting, Started: r.started}
	if u.Waiting == nil {
		u.Waiting = &usage.Batch{}
	}
	return read(u)
}

// Traffic returns what was counted for a customer, and what was refunded. The lists are copies, and are not combined.
func (u *Unstored) Traffic(customer string) (counted, refunded usage.Traffic) {
	gather := func(t *tallies, waiting []usage.Traffic) usage.Traffic {
		sum := t.named[usage.GroupOf(customer)].peekTraffic(customer)
		for i := range waiting {
			if waiting[i].Customer == customer {
				sum.Samples, sum.Origins = append(sum.Samples, waiting[i].Samples...), append(sum.Origins, waiting[i].Origins...)
			}
		}
		return sum
	}
	return gather(u.recorder.counted, u.Waiting.Traffic), gather(u.recorder.refunded, u.Waiting.Refunds)
}

// AddCounts adds one part of an hour to work. It may be a part of refunds.
func (u *Unstored) AddCounts(hour usage.Hour, part int, work *Workspace) error {
	for _, p := range u.Waiting.Counts {
		if p.Hour == hour && p.Part == part {
			if err := work.AddEncoded(p.Encoded); err != nil {
				return err
			}
		}
	}
	if part < usage.PartCount {
		u.recorder.counted.addTo(hour, part, work)
	} else {
		u.recorder.refunded.addTo(hour, part-usage.PartCount, work)
	}
	return nil
}

// Hours lists, in order, the hours in which the parts from one up to another may have counts or refunds.
func (u *Unstored) Hours(firstPart, endPart int) (hours []usage.Hour) {
	for _, p := range u.Waiting.Counts {
		hours = append(hours, p.Hour)
	}
	for part := firstPart; part < endPart; part++ {
		hours = u.recorder.refunded.appendHours(u.recorder.counted.appendHours(hours, part), part)
	}
	slices.Sort(hours)
	return slices.Compact(hours)
}

// Sightings returns the sightings of one part.
func (u *Unstored) Sightings(part int) []usage.HourPart {
	waiting := slices.DeleteFunc(slices.Clone(u.Waiting.Sightings), func(p usage.HourPart) bool { return p.Part != part })
	return u.recorder.sightings.parts[part-usage.GroupCount].peek(waiting)
}

// TokenUse returns the second of a token's latest use, or 0.
func (u *Unstored) TokenUse(owner identity.ID, token string) int64 {
	at := u.recorder.counted.named[usage.GroupOf(owner.Name)].peekTokenUse(token)
	for _, use := range u.Waiting.TokenUses {
		if use.Token == token {
			at = max(at, use.At)
		}
	}
	return at
}

// Breaches returns the breaches in the order in which they will be stored.
func (u *Unstored) Breaches() []engine.Breach {
	return slices.Concat(u.Waiting.Breaches, u.recorder.breaches.peek())
}
