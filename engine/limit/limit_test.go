package limit

import (
	"flag"
	"fmt"
	"math/big"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/limiterd/limiterd/engine/enginetest/seeded"
)

const start = 1_800_000_000 * Second

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", fmt.Sprint(seeded.Seed(1))) // the command line overrides it
	os.Exit(m.Run())
}

func TestRateOfFindsTheFractionThatWasMeant(t *testing.T) {
	for perSecond, want := range map[float64]Rate{
		0: {0, 1}, -1: {0, 1}, 20: {20, 1}, 0.1: {1, 10}, 1.0 / 3: {1, 3}, 2.5: {5, 2}, 1.0 / 86400: {1, 86400},
		0.333333: {333333, 1000000}, 1e6: {1e6, 1}, 1e30: {MaxCount, 1}, 1e-30: {0, 1},
	} {
		if got := RateOf(perSecond); got != want {
			t.Errorf("RateOf(%v) = %v, want %v", perSecond, got, want)
		}
	}
}

func take(b *Bucket, l *BucketState, cost, now int64) Outcome {
	b.Advance(l, now)
	return b.Assess(l, cost, true)
}

func TestAThirdOfATokenASecondAdmitsEveryThirdRequest(t *testing.T) {
	bucket, level := Bucket{Rate: RateOf(1.0 / 3), Burst: 1}, BucketState{}
	for second := range int64(3_000_000) {
		if got := take(&bucket, &level, 1, start+second*Second).Fits; got != (second%3 == 0) {
			t.Fatalf("second %d: admitted %v", second, got)
		}
	}
}

func TestAnEarlierStampRefillsNothing(t *testing.T) {
	bucket, level := Bucket{Rate: RateOf(1), Burst: 5}, BucketState{}
	take(&bucket, &level, 5, start)
	admitted := 0
	for _, now := range []int64{start + Second, start, start + Second} {
		if take(&bucket, &level, 1, now).Fits {
			admitted++
		}
	}
	if admitted != 1 {
		t.Errorf("one second refilled %d tokens", admitted)
	}
}

func TestAnEditCountsFromItsOwnTime(t *testing.T) {
	slow, fast := RateOf(0.01), RateOf(100)
	for name, c := range map[string]struct {
		before, after Bucket
		remaining     int64
	}{
		"a faster rate is not backdated": {Bucket{Rate: slow, Burst: 10}, Bucket{Rate: fast, Burst: 10}, 0},
		"a slower rate is not backdated": {Bucket{Rate: fast, Burst: 10}, Bucket{Rate: slow, Burst: 10}, 10},
		"a larger burst admits at once":  {Bucket{Rate: slow, Burst: 10}, Bucket{Rate: slow, Burst: 14}, 4},
		"a smaller burst owes no more":   {Bucket{Rate: slow, Burst: 10}, Bucket{Rate: slow, Burst: 3}, 0},
	} {
		var level BucketState
		take(&c.before, &level, 10, start)
		c.after.Since = start + Second
		c.after.Advance(&level, c.after.Since)
		if got := c.after.Assess(&level, 1, false).Remaining; got != c.remaining {
			t.Errorf("%s: %d remain, want %d", name, got, c.remaining)
		}
	}
}

func drawRate(t *rapid.T) Rate {
	return Rate{Tokens: rapid.Uint32Range(1, MaxCount).Draw(t, "tokens"), Seconds: rapid.Uint32Range(1, 1e6).Draw(t, "seconds")}
}

// tank is the naive bucket: a balance in exact fractions.
type tank struct{ left, size, perMicro *big.Rat }

func newTank(rate Rate, size *big.Rat) *tank {
	return &tank{left: new(big.Rat).Set(size), size: size, perMicro: big.NewRat(int64(rate.Tokens), int64(rate.Seconds)*Second)}
}

func (k *tank) after(elapsed int64) *tank {
	left := new(big.Rat).Mul(k.perMicro, big.NewRat(elapsed, 1))
	if left.Add(left, k.left).Cmp(k.size) > 0 {
		left.Set(k.size)
	}
	return &tank{left: left, size: k.size, perMicro: k.perMicro}
}

func (k *tank) whole() int64 { return new(big.Int).Quo(k.left.Num(), k.left.Denom()).Int64() }

func (k *tank) take(cost int64) bool {
	fits := cost <= k.whole()
	if fits {
		k.left.Sub(k.left, big.NewRat(cost, 1))
	}
	return fits
}

func TestBucketEqualsExactFractions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bucket := Bucket{Rate: drawRate(t), Burst: rapid.Int64Range(0, MaxCount).Draw(t, "burst")}
		model, level, now := newTank(bucket.Rate, big.NewRat(bucket.Burst, 1)), BucketState{}, int64(start)
		for range 100 {
			elapsed, cost := rapid.Int64Range(0, 1e12).Draw(t, "elapsed"), rapid.Int64Range(1, min(bucket.Burst+1, 1e6)).Draw(t, "cost")
			now, model = now+elapsed, model.after(elapsed)
			got, fits := take(&bucket, &level, cost, now), model.take(cost)
			if got.Fits != fits || got.Remaining != model.whole() {
				t.Fatalf("got %+v, want fits %v and %d remaining", got, fits, model.whole())
			}
			awaited := cost
			if fits {
				awaited = model.whole() + 1
			}
			if (got.Wait == Never) != (cost > bucket.Burst) ||
				got.Wait != Never && (model.after(got.Wait).whole() < awaited || model.after(got.Wait-1).whole() >= awaited) {
				t.Fatalf("%d µs is not the shortest wait for %d tokens", got.Wait, awaited)
			}
		}
	})
}

func TestValveEqualsExactFractions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		valve := Valve{Threshold: drawRate(t)}
		model := newTank(valve.Threshold, big.NewRat(5*int64(valve.Threshold.Tokens), int64(valve.Threshold.Seconds)))
		pressure, now, until := ValveState{}, int64(start), int64(0)
		for range 100 {
			elapsed, cost := rapid.Int64Range(0, 70*Second).Draw(t, "elapsed"), rapid.Int64Range(1, 1e6).Draw(t, "cost")
			now, model = now+elapsed, model.after(elapsed)
			want := Outcome{Fits: model.take(cost)}
			if !want.Fits {
				want.Tripped, until = until <= now, now+60*Second
				model.left.SetInt64(0)
			}
			want.Remaining, want.Wait = model.whole(), max(until-now, 0)
			if got := valve.Offer(&pressure, cost, true, now); got != want {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	})
}

func TestWaitsRoundUp(t *testing.T) {
	for wait, want := range map[int64]int64{0: 0, 106_000: 1, Second: 1, Second + 1: 2, Never: 3600} {
		if got := (Outcome{Wait: wait}).WaitSeconds(); got != want {
			t.Errorf("%d µs is %d s, want %d", wait, got, want)
		}
	}
}
