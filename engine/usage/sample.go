package usage

import (
	"cmp"
	"slices"

	"github.com/limiterd/limiterd/engine/usage/internal/codec"
)

// Sample is what one customer asked for in one slot, in units of cost.
type Sample struct {
	Slot     Slot
	Requests int64 // all that was offered
	Denied   int64
	PeakRPS  int64 // what was offered in the busiest second
}

// Valid reports whether the slot and the counts are possible.
func (s Sample) Valid() bool {
	return s.Slot >= 0 && s.Slot < EndOfTime && s.Denied >= 0 && s.Denied <= s.Requests && s.Requests < 1<<53 && s.PeakRPS >= 0
}

func bySlot(a, b Sample) int { return cmp.Compare(a.Slot, b.Slot) }

// Combine sorts samples, in place, and adds up those of one slot.
func Combine(samples []Sample) []Sample {
	slices.SortFunc(samples, bySlot)
	combined := samples[:0]
	for _, s := range samples {
		if len(combined) == 0 || combined[len(combined)-1].Slot != s.Slot {
			combined = append(combined, s)
			continue
		}
		sum := &combined[len(combined)-1]
		sum.Requests += s.Requests
		sum.Denied += s.Denied
		sum.PeakRPS = max(sum.PeakRPS, s.PeakRPS)
	}
	return combined
}

// Between cuts sorted samples down to the slots from one up to another.
func Between(samples []Sample, from, end Slot) []Sample {
	start, _ := slices.BinarySearchFunc(samples, Sample{Slot: from}, bySlot)
	length, _ := slices.BinarySearchFunc(samples[start:], Sample{Slot: end}, bySlot)
	return samples[start : start+length]
}

// An encoded sample starts with its requests and these flags, which say what follows.
const (
	hasGap = 1 << iota
	hasDenied
	hasPeak
	sampleFlagBits = iota
)

// EncodeSamples writes sorted samples, none before first, in 2 to 5 bytes each as a rule. Idle ones take none.
func EncodeSamples(samples []Sample, first Slot) []byte {
	data := make([]byte, 0, 6*len(samples))
	for _, s := range samples {
		if s.Requests == 0 {
			continue
		}
		gap := int64(s.Slot - first)
		data = codec.AppendInts(data, s.Requests<<sampleFlagBits|codec.Bit(gap > 0)*hasGap|codec.Bit(s.Denied > 0)*hasDenied|codec.Bit(s.PeakRPS > 0)*hasPeak)
		for _, field := range [...]int64{gap, s.Denied, s.PeakRPS} {
			if field > 0 {
				data = codec.AppendInts(data, field)
			}
		}
		first = s.Slot + 1
	}
	return data
}

// DecodeSamples appends what EncodeSamples wrote.
func DecodeSamples(samples []Sample, data []byte, first Slot) ([]Sample, error) {
	r := codec.Reader{Data: data}
	for r.More() {
		head := r.Int()
		s := Sample{Slot: first, Requests: head >> sampleFlagBits}
		if head&hasGap != 0 {
			s.Slot += Slot(r.Int())
		}
		if head&hasDenied != 0 {
			s.Denied = r.Int()
		}
		if head&hasPeak != 0 {
			s.PeakRPS = r.Int()
		}
		samples, first = append(samples, s), s.Slot+1
	}
	return samples, r.Err
}

// Subtract takes refunds off sorted samples, in place, and drops the samples that are then idle. A refund is of
// requests that were served, so it leaves at least the denied ones. It may have arrived before the requests that it is for.
func Subtract(samples, refunds []Sample) []Sample {
	if len(refunds) == 0 {
		return samples
	}
	for _, refund := range refunds {
		if at, found := slices.BinarySearchFunc(samples, refund, bySlot); found {
			s := &samples[at]
			s.Denied = max(s.Denied-refund.Denied, 0)
			s.Requests = max(s.Requests-refund.Requests, s.Denied)
			s.PeakRPS = min(s.PeakRPS, s.Requests)
		}
	}
	return slices.DeleteFunc(samples, func(s Sample) bool { return s.Requests == 0 })
}
