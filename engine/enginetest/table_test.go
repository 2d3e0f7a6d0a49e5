package enginetest

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/limiterd/limiterd/engine/counter"
)

func TestATableEqualsTheModel(t *testing.T) {
	var first uint64
	if os.Getenv("LIMITERD_TORTURE") == "long" {
		first = rand.Uint64()
	}
	for seed := range uint64(8) {
		tableSeed := counter.NewSeed()
		table := counter.NewTable(10_000, tableSeed)
		Run(t, first+seed, 1200, Store{Nodes: []counter.Counters{table}, Restart: func(now int64, _ int) counter.Counters {
			restored := counter.NewTable(10_000, tableSeed)
			for part := range counter.Parts {
				table.Sweep(now, part)
				snapshot, _ := table.Snapshot(nil, part)
				if err := restored.Restore(part, snapshot); err != nil {
					t.Fatal(err)
				}
			}
			if restored.Len() != table.Len() || restored.Keyed() != table.Keyed() {
				t.Fatalf("%d entries, %d of them keyed, came back as %d and %d", table.Len(), table.Keyed(), restored.Len(), restored.Keyed())
			}
			table = restored
			return table
		}})
	}
}
