package limit

import "math/bits"

// Bucket starts full, holds Burst tokens and refills at Rate. With a rate of 0 it never refills.
type Bucket struct {
	Rate  Rate
	Burst int64 // 0 to MaxCount
	// Since is when these numbers came into force. Time before it refills at the rate that a state last had,
	// so that an edit neither gives nor takes back tokens.
	Since int64
}

// BucketState is what a bucket has handed out and not yet got back. The zero BucketState is a full bucket.
type BucketState struct {
	At    int64  // when it was last brought up to date
	Carry uint64 // grains gathered towards the next token
	Used  uint32 // tokens owed, rounded up; what passes Burst is debt
	Burst uint32 // the bucket's numbers at that time
	Rate  Rate
}

// Advance brings a state up to now, under this bucket. A smaller burst forgives what no longer fits, but no debt.
func (b *Bucket) Advance(s *BucketState, now int64) {
	if b.Edited(s) {
		s.Refill(min(b.Since, now))
		debt := max(int64(s.Used)-int64(s.Burst), 0)
		if int64(s.Used) > b.Burst+debt {
			s.Used, s.Carry = uint32(b.Burst+debt), 0
		}
		s.Carry = b.Rate.regrain(s.Carry, s.Rate, b.Rate.grainsPerToken()-1)
		s.Rate, s.Burst = b.Rate, uint32(b.Burst)
	}
	s.Refill(now)
}

// Edited says whether the state was last brought up to date under other numbers.
func (b *Bucket) Edited(s *BucketState) bool {
	return s.Rate != b.Rate || int64(s.Burst) != b.Burst
}

// Refill brings a state up to now at its own rate. An earlier time changes nothing.
func (s *BucketState) Refill(now int64) {
	if now <= s.At {
		return
	}
	elapsed := uint64(now - s.At)
	s.At = now
	if s.Used == 0 {
		return
	}
	token := s.Rate.grainsPerToken()
	hi, lo := bits.Mul64(elapsed, uint64(s.Rate.Tokens))
	lo, overflow := bits.Add64(lo, s.Carry, 0)
	hi += overflow
	owedHi, owedLo := bits.Mul64(uint64(s.Used), token)
	switch {
	case hi > owedHi || hi == owedHi && lo >= owedLo:
		s.Used, s.Carry = 0, 0
	case hi == 0 && lo < token:
		s.Carry = lo
	default:
		tokens, carry := bits.Div64(hi, lo, token)
		s.Used, s.Carry = s.Used-uint32(tokens), carry
	}
}

// Adjust takes more tokens, even if the bucket lacks them, or with a negative change gives some back.
func (s *BucketState) Adjust(change int64) {
	if s.Used = uint32(min(max(int64(s.Used)+change, 0), MaxUse)); s.Used == 0 {
		s.Carry = 0
	}
}

// Assess judges a cost against a state that is up to date. With spend, a cost that fits is taken from the state.
func (b *Bucket) Assess(s *BucketState, cost int64, spend bool) Outcome {
	used := int64(s.Used)
	left := b.Burst - used
	if cost > b.Burst {
		return Outcome{Used: used, Remaining: max(left, 0), Wait: Never}
	}
	if cost > left {
		return Outcome{Used: used, Remaining: max(left, 0), Wait: s.waitFor(cost - left)}
	}
	if spend {
		s.Used += uint32(cost)
		used, left = used+cost, left-cost
	}
	if used == 0 {
		return Outcome{Fits: true, Remaining: left}
	}
	return Outcome{Fits: true, Used: used, Remaining: left, Wait: s.waitFor(1)}
}

// waitFor is the time until so many tokens have come back, rounded up.
func (s *BucketState) waitFor(tokens int64) int64 {
	perMicro := uint64(s.Rate.Tokens)
	hi, lo := bits.Mul64(uint64(tokens), s.Rate.grainsPerToken())
	lo, borrow := bits.Sub64(lo, s.Carry+1, 0)
	if hi -= borrow; hi >= perMicro {
		return Never
	}
	wait, _ := bits.Div64(hi, lo, perMicro)
	if wait >= Never-Second {
		return Never
	}
	return int64(wait) + 1
}
