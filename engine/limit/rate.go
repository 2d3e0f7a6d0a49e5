package limit

import (
	"math"
	"math/bits"
)

// Rate is Tokens in every Seconds, each at most 10⁹. It is a fraction so that a third of a token a second
// makes exactly one token in three seconds, for ever. Make one with RateOf.
type Rate struct {
	Tokens, Seconds uint32
}

// RateOf finds the simplest fraction that equals perSecond to twelve digits. Anything that is not positive
// is 0, and anything above 10⁹ is 10⁹.
func RateOf(perSecond float64) Rate {
	if !(perSecond > 0) {
		return Rate{Seconds: 1}
	}
	perSecond = min(perSecond, MaxCount)
	// The convergents of the continued fraction, each closer than the last.
	tokens, seconds, lastTokens, lastSeconds := 1.0, 0.0, 0.0, 1.0
	for rest := perSecond; ; {
		whole := math.Floor(rest)
		nextTokens, nextSeconds := whole*tokens+lastTokens, whole*seconds+lastSeconds
		if !(nextTokens <= MaxCount && nextSeconds <= MaxCount) {
			break
		}
		tokens, seconds, lastTokens, lastSeconds = nextTokens, nextSeconds, tokens, seconds
		if math.Abs(tokens/seconds-perSecond) <= perSecond*1e-12 {
			break
		}
		rest = 1 / (rest - whole)
	}
	return Rate{Tokens: uint32(tokens), Seconds: uint32(seconds)}
}

// grainsPerToken sizes a grain, the part of a token that the arithmetic counts in. A microsecond brings
// exactly r.Tokens grains.
func (r Rate) grainsPerToken() uint64 {
	return uint64(r.Seconds) * Second
}

// regrain converts grains of the rate from into grains of r, rounding down and stopping at most.
func (r Rate) regrain(grains uint64, from Rate, most uint64) uint64 {
	if grains == 0 {
		return 0
	}
	hi, lo := bits.Mul64(grains, uint64(r.Seconds))
	if hi >= uint64(from.Seconds) {
		return most
	}
	grains, _ = bits.Div64(hi, lo, uint64(from.Seconds))
	return min(grains, most)
}

// PerSecond is the rate as one number.
func (r Rate) PerSecond() float64 { return float64(r.Tokens) / float64(r.Seconds) }
