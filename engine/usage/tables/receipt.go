package tables

import (
	"slices"
	"sort"

	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/internal/codec"
)

// receipts are the numbers of one node's batches that were stored, as sorted runs. As a rule there is one.
type receipts []numberRun

type numberRun struct{ first, last uint64 }

// find gives the first run that does not end before a number.
func (r receipts) find(number uint64) int {
	return sort.Search(len(r), func(i int) bool { return r[i].last >= number })
}

func (r receipts) has(number uint64) bool {
	at := r.find(number)
	return at < len(r) && r[at].first <= number
}

func (r receipts) with(number uint64) receipts {
	var joined receipts
	for _, run := range slices.Insert(r, r.find(number), numberRun{number, number}) {
		if last := len(joined) - 1; last >= 0 && joined[last].last+1 == run.first {
			joined[last].last = run.last
		} else {
			joined = append(joined, run)
		}
	}
	return joined
}

func (tx *Tx) receipts(node string) (runs receipts, err error) {
	data, err := tx.Get(receiptsTable, []byte(node))
	r := codec.Reader{Data: data, Err: err}
	for r.More() {
		runs = append(runs, numberRun{first: r.Uint(), last: r.Uint()})
	}
	return runs, r.Err
}

// AddReceipt notes that a batch is stored. It returns false, and changes nothing, if the batch was stored before.
func (tx *Tx) AddReceipt(batch *usage.Batch) (added bool, err error) {
	runs, err := tx.receipts(batch.Node)
	if err != nil || runs.has(batch.Number) {
		return false, err
	}
	var data []byte
	for _, run := range runs.with(batch.Number) {
		data = codec.AppendInts(data, int64(run.first), int64(run.last))
	}
	return true, tx.Put(receiptsTable, []byte(batch.Node), data)
}
