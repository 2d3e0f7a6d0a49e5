package enginetest

import (
	"testing"

	"github.com/limiterd/limiterd/engine/counter"
)

func TestATableEqualsTheModel(t *testing.T) {
	for seed := range uint64(8) {
		tableSeed := counter.NewSeed()
		table := counter.NewTable(10_000, tableSeed)
		Run(t, seed, 1200, Store{Nodes: []counter.Counters{table}, Restart: func(now int64, _ int) counter.Counters {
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
