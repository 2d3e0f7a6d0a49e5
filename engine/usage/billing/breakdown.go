package billing

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/internal/codec"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

func originsKey(customer string, day usage.Day) []byte {
	return append(tables.TimeKey(day, usage.GroupOf(customer)), customer...)
}

// encodeOrigins writes signed counts, since a refund may arrive before the request that it is for.
func encodeOrigins(origins []usage.OriginCount) (data []byte) {
	for _, o := range origins {
		if o.Requests != 0 || o.Denied != 0 {
			data = codec.AppendBytes(codec.AppendInts(data, int64(o.Kind)), o.ID)
			data = binary.AppendVarint(binary.AppendVarint(data, o.Requests), o.Denied)
		}
	}
	return data
}

func decodeOrigins(day usage.Day, data []byte) (origins []usage.OriginCount, err error) {
	r := codec.Reader{Data: data}
	for r.More() {
		origins = append(origins, usage.OriginCount{Day: day, Kind: usage.OriginKind(r.Int()), ID: r.Text(), Requests: r.Signed(), Denied: r.Signed()})
	}
	return origins, r.Err
}

func (tx *ledgerTx) origins(customer string, day usage.Day) ([]usage.OriginCount, error) {
	data, err := tx.Get(originsTable, originsKey(customer, day))
	if err != nil {
		return nil, err
	}
	return decodeOrigins(day, data)
}

// appendOfDay appends those of some counts that are of one day. Refunds are appended as negative counts.
func appendOfDay(origins, added []usage.OriginCount, day usage.Day, side side) []usage.OriginCount {
	for _, o := range added {
		if side == refunded {
			o.Requests, o.Denied = -o.Requests, -o.Denied
		}
		if o.Day == day {
			origins = append(origins, o)
		}
	}
	return origins
}

// addOrigins stores those of some counts that are of one day.
func (tx *ledgerTx) addOrigins(customer string, day usage.Day, added []usage.OriginCount, side side) error {
	if len(added) == 0 {
		return nil
	}
	origins, err := tx.origins(customer, day)
	if err != nil {
		return err
	}
	return tx.Put(originsTable, originsKey(customer, day), encodeOrigins(usage.CombineOrigins(appendOfDay(origins, added, day, side))))
}

// totalOf adds up a day's samples as the count of one origin.
func totalOf(day usage.Day, kind usage.OriginKind, id string, samples []usage.Sample) usage.OriginCount {
	total := usage.OriginCount{Day: day, Kind: kind, ID: id}
	for _, s := range samples {
		total.Requests += s.Requests
		total.Denied += s.Denied
	}
	return total
}

// Breakdown lists a customer's origins for the days from one up to another, in the order of usage.ByOrigin. Each day's
// origins add up to its samples.
func (l *Ledger) Breakdown(customer string, from, end usage.Day) (breakdown []usage.OriginCount, err error) {
	err = l.viewHistory(l.db.Now(), customer, func(h *history) error {
		samples, err := h.samples(from.FirstSlot(), end.FirstSlot(), math.MaxInt)
		if err != nil {
			return err
		}
		return eachDay(samples, slotOfSample, func(day usage.Day, samples []usage.Sample) error {
			origins, err := h.origins(customer, day)
			origins = appendOfDay(appendOfDay(origins, h.counted.Origins, day, counted), h.refunded.Origins, day, refunded)
			breakdown = append(breakdown, withOther(usage.CombineOrigins(origins), totalOf(day, usage.OriginOther, "", samples))...)
			return err
		})
	})
	return breakdown, err
}

// withOther adds to a day's origins what they leave of its total. They can come to more than the total once an import
// has lowered some slots. Nothing says whose requests those slots held, so the day's bindings and tokens then count as
// other too.
func withOther(origins []usage.OriginCount, total usage.OriginCount) []usage.OriginCount {
	other := total
	for i := range origins {
		o := &origins[i]
		o.Requests = max(o.Requests, o.Denied, 0)
		other.Requests -= o.Requests
		other.Denied -= o.Denied
	}
	if other.Denied >= 0 && other.Requests >= other.Denied {
		return slices.DeleteFunc(append(origins, other), func(o usage.OriginCount) bool { return o.Requests == 0 })
	}
	ingests := slices.DeleteFunc(slices.Clone(origins), func(o usage.OriginCount) bool { return o.Kind != usage.OriginIngest })
	if len(ingests) == len(origins) {
		ingests = nil
	}
	return withOther(ingests, total)
}
