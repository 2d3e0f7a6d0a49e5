package usage_test

import (
	"slices"
	"testing"

	"github.com/limiterd/limiterd/engine/enginetest/seeded"
	"github.com/limiterd/limiterd/engine/usage/billing"
)

func nearestRank(values []int64) int64 {
	for i, value := range slices.Sorted(slices.Values(values)) {
		if (i+1)*100 >= 95*len(values) {
			return value
		}
	}
	return 0
}

func TestP95EqualsASort(t *testing.T) {
	random := seeded.Rand(9, 5)
	for round := range 1200 {
		slots := round
		if round > 1000 {
			slots = 288 * (28 + round%4)
		}
		// Idle shares near 95% are where an estimate goes most wrong.
		idle := []float64{0, 0.5, 0.945, 0.95, 0.955}[random.IntN(5)]
		spread := []int64{2, 100, 1e6, 1e12}[random.IntN(4)]
		values := make([]int64, slots)
		var busy []int64
		for i := range values {
			if random.Float64() >= idle {
				values[i] = 1e12 - random.Int64N(spread)
				busy = append(busy, values[i])
			}
		}
		equal(t, "p95", billing.P95(busy, slots), nearestRank(values))
	}
}

func TestFourteenSlotsOfADayAreFree(t *testing.T) {
	equal(t, "14 busy slots", billing.P95(slices.Repeat([]int64{900}, 14), 288), 0)
	equal(t, "15 busy slots", billing.P95(slices.Repeat([]int64{900}, 15), 288), 900)
}
