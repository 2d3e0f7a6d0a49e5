// Package seeded gives property tests their random numbers. They are the same in every run, unless LIMITERD_SEED is
// set to a number, as under `make torture`. The same number repeats a run.
package seeded

import (
	"math/rand/v2"
	"os"
	"strconv"
)

// Seed is a test's own seed, plus LIMITERD_SEED.
func Seed(own uint64) uint64 {
	text := os.Getenv("LIMITERD_SEED")
	if text == "" {
		return own
	}
	added, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		panic("LIMITERD_SEED must be a whole number: " + err.Error())
	}
	return own + added
}

// Rand is a generator for Seed(own). Each stream gives other numbers.
func Rand(own, stream uint64) *rand.Rand { return rand.New(rand.NewPCG(Seed(own), stream)) }
