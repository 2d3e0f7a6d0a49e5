package counter

import (
	"maps"
	"testing"

	"github.com/limiterd/limiterd/engine/enginetest/seeded"
)

func TestFlatEqualsAMap(t *testing.T) {
	// Keys that are not spread at all must be slow at worst, never wrong.
	for name, spread := range map[string]func(uint32) uint32{
		"spread":      func(n uint32) uint32 { return n * 0x9e3779b1 },
		"all at zero": func(n uint32) uint32 { return n },
		"all at end":  func(n uint32) uint32 { return -n },
	} {
		random := seeded.Rand(1, 2)
		var flat Flat[uint32, int]
		model := map[uint32]int{}
		for step := range 20_000 {
			key := spread(1 + random.Uint32N(600))
			_, had := model[key]
			switch n := random.IntN(1000); {
			case n < 600:
				value, added := flat.Put(key)
				if added == had || *value != model[key] {
					t.Fatalf("%s, step %d: Put gave %d and %v", name, step, *value, added)
				}
				*value, model[key] = step, step
			case n < 995:
				flat.Delete(key)
				delete(model, key)
			default:
				keep := 1 + random.IntN(8)
				flat.DeleteFunc(func(_ uint32, value *int) bool { return *value%keep != 0 })
				maps.DeleteFunc(model, func(_ uint32, value int) bool { return value%keep != 0 })
			}
			if step%50 != 0 {
				continue
			}
			listed := map[uint32]int{}
			for key := range flat.From(key) {
				listed[key] = *flat.Get(key)
			}
			if flat.Len() != len(model) || !maps.Equal(listed, model) {
				t.Fatalf("%s, step %d: %d keys, want %d", name, step, flat.Len(), len(model))
			}
		}
	}
}
