package usage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/limiterd/limiterd/engine/identity"
)

// Count is what one identity asked for in one hour, in units of cost. The zero Identity stands for "other": the
// callers that have no count of their own.
type Count struct {
	Identity identity.ID
	Source   identity.Source // of the latest request
	Requests int64
	Denied   int64
}

// Other reports whether this is the sum of the counts that were not kept.
func (c *Count) Other() bool { return c.Identity.Kind == identity.None }

// Add adds a later count of the same identity.
func (c *Count) Add(later *Count) {
	c.Source = later.Source
	c.Requests += later.Requests
	c.Denied += later.Denied
}

func compareIDs(a, b *identity.ID) int {
	switch {
	case a.Kind != b.Kind:
		return cmp.Compare(a.Kind, b.Kind)
	case a.Bits != b.Bits:
		return cmp.Compare(a.Bits, b.Bits)
	case a.Hi != b.Hi:
		return cmp.Compare(a.Hi, b.Hi)
	case a.Lo != b.Lo:
		return cmp.Compare(a.Lo, b.Lo)
	}
	return strings.Compare(a.Name, b.Name)
}

// ByIdentity is the order in which counts are stored: by kind, prefix length, address and name.
func ByIdentity(a, b Count) int { return compareIDs(&a.Identity, &b.Identity) }

// CompareBusiest orders counts by requests, most first, and then by identity.
func CompareBusiest(a, b *Count) int {
	if a.Requests != b.Requests {
		return cmp.Compare(b.Requests, a.Requests)
	}
	return compareIDs(&a.Identity, &b.Identity)
}

// CountSum adds up lists of counts that are sorted by identity. Its buffers are used again after a Reset.
type CountSum struct {
	Counts        []Count
	addend, spare []Count
}

// Reset empties the sum.
func (s *CountSum) Reset() { s.Counts = s.Counts[:0] }

// Buffer returns an empty list, in which to build the argument of the next Add.
func (s *CountSum) Buffer() []Count { return s.addend[:0] }

// Add adds a list that was built on Buffer, and takes it over.
func (s *CountSum) Add(counts []Count) {
	if len(s.Counts) == 0 {
		s.Counts, s.addend = counts, s.Counts
		return
	}
	if s.addend = counts; len(counts) > 0 {
		s.Counts, s.spare = mergeCounts(s.spare[:0], s.Counts, counts), s.Counts
	}
}

// AddEncoded adds what EncodeCounts wrote.
func (s *CountSum) AddEncoded(data []byte) error {
	counts, err := DecodeCounts(s.Buffer(), data)
	s.Add(counts)
	return err
}

// Subtract takes refunds off the sum, as the function Subtract does for samples.
func (s *CountSum) Subtract(refunds []Count) {
	if len(refunds) == 0 {
		return
	}
	for _, refund := range refunds {
		if at, found := slices.BinarySearchFunc(s.Counts, refund, ByIdentity); found {
			c := &s.Counts[at]
			c.Requests = max(c.Requests-refund.Requests, c.Denied)
		}
	}
	s.Counts = slices.DeleteFunc(s.Counts, func(c Count) bool { return c.Requests == 0 })
}

func mergeCounts(sum, earlier, later []Count) []Count {
	for len(earlier) > 0 && len(later) > 0 {
		switch order := compareIDs(&earlier[0].Identity, &later[0].Identity); {
		case order < 0:
			sum, earlier = append(sum, earlier[0]), earlier[1:]
		case order > 0:
			sum, later = append(sum, later[0]), later[1:]
		default:
			sum = append(sum, earlier[0])
			sum[len(sum)-1].Add(&later[0])
			earlier, later = earlier[1:], later[1:]
		}
	}
	return append(append(sum, earlier...), later...)
}
