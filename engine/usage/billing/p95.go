package billing

import (
	"slices"

	"github.com/caio/go-tdigest/v5"
)

// P95 is the value of rank ⌈0.95·slots⌉ among a period's slots. values has the counts of the slots that were
// not idle, each below 2⁵³, and is reordered.
func P95(values []int64, slots int) int64 {
	rank := (95*slots + 99) / 100
	above := slots - rank
	if len(values) <= above || slots == 0 {
		return 0
	}
	// Each addition to a digest takes time in proportion to its size, so it gets the busiest tenth at most.
	values = largest(values, above+1)
	slices.Sort(values)
	values = values[max(len(values)-slots/10-1, 0):]
	return valueAtRank(values, len(values)-above)
}

// largest drops most of the values that are not among the n largest, so that fewer need sorting. It keeps those above
// the 80th percentile of a sample or, if that leaves fewer than n, all of them.
func largest(values []int64, n int) []int64 {
	var probes [64]int64
	for i := range probes {
		probes[i] = values[i*len(values)/len(probes)]
	}
	slices.Sort(probes[:])
	floor, found := probes[len(probes)*4/5], 0
	for i, value := range values {
		if value > floor {
			values[i], values[found] = values[found], value
			found++
		}
	}
	if found < n {
		return values
	}
	return values[:found]
}

// valueAtRank reads a t-digest exactly. Quantile would interpolate, and can be far from any value that occurred.
// With a compression as high as the count no two values share a centroid, so walking the centroids is exact.
func valueAtRank(sorted []int64, rank int) (value int64) {
	digest, err := tdigest.New(tdigest.Compression(float64(len(sorted))), tdigest.RandomNumberGenerator(noRandomness{}))
	for start, end := 0, 0; start < len(sorted) && err == nil; start = end {
		for end < len(sorted) && sorted[end] == sorted[start] {
			end++
		}
		err = digest.AddWeighted(float64(sorted[start]), uint64(end-start))
	}
	if err != nil {
		panic(err) // it refuses only a compression or a weight of 0
	}
	digest.ForEachCentroid(func(mean float64, count uint64) bool {
		value, rank = int64(mean), rank-int(count)
		return rank > 0
	})
	return value
}

// noRandomness stands in for the generator with which a digest picks centroids to merge. None merge here, and
// seeding a real one takes longer than ranking a day.
type noRandomness struct{}

func (noRandomness) Float32() float32   { return 1 }
func (noRandomness) Intn(int) int       { return 0 }
func (noRandomness) Clone() tdigest.RNG { return noRandomness{} }
