package rules

import "math/bits"

// bitset has a bit for each rule of an index.
type bitset []uint64

func (b bitset) has(rule int) bool { return b[rule/64]&(1<<(rule%64)) != 0 }

func (b bitset) set(rule int) { b[rule/64] |= 1 << (rule % 64) }

func (b bitset) unset(rule int) { b[rule/64] &^= 1 << (rule % 64) }

func (b bitset) include(s ruleSet) {
	for _, block := range s {
		b[block.index] |= block.bits
	}
}

func (b bitset) intersect(other bitset) {
	for i := range b {
		b[i] &= other[i]
	}
}

// ruleSet is a sparse set of rules: for each block of 64 positions that has any, a bit for each rule.
type ruleSet []ruleBlock

type ruleBlock struct {
	index int
	bits  uint64
}

// add adds a rule that comes before none that is in the set.
func (s *ruleSet) add(rule int) {
	if len(*s) == 0 || (*s)[len(*s)-1].index != rule/64 {
		*s = append(*s, ruleBlock{index: rule / 64})
	}
	(*s)[len(*s)-1].bits |= 1 << (rule % 64)
}

func addTo[K comparable](sets map[K]ruleSet, key K, rule int) {
	set := sets[key]
	set.add(rule)
	sets[key] = set
}

// all yields the rules in order.
func (s *ruleSet) all(yield func(rule int) bool) {
	for _, block := range *s {
		for rest := block.bits; rest != 0; rest &= rest - 1 {
			if !yield(block.index*64 + bits.TrailingZeros64(rest)) {
				return
			}
		}
	}
}
