package storage

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"github.com/limiterd/limiterd/engine/counter"
	"github.com/limiterd/limiterd/engine/limit"
)

// A primary keeps the totals of the quotas in Redis, by the end of their period and their key there. It also keeps the
// number of the last batch that it has applied from each run of a node. A run's batches come in order.
const (
	quotaTotalsBucket   = "quota_totals"
	quotaReceiptsBucket = "quota_receipts"
)

type quotaRecord struct {
	Total   int64 `json:"total"`
	ResetAt int64 `json:"reset_at,omitempty"`
}

type quotaReceipt struct {
	Number uint64 `json:"number"`
	End    int64  `json:"end"` // of the latest period in any of the run's batches
}

func quotaKey(end int64, key string) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(end)), key...)
}

// AddQuotaUse applies a batch, unless it has been applied, and gives the new totals of its quotas.
func (db *DB) AddQuotaUse(run string, number uint64, uses []counter.QuotaUse) (totals []counter.QuotaTotal, _ error) {
	slices.SortFunc(uses, func(a, b counter.QuotaUse) int { return bytes.Compare(quotaKey(a.End, a.Key), quotaKey(b.End, b.Key)) })
	err := db.update(func(root bucket) error {
		var receipt quotaReceipt
		records, receipts := root.in(quotaTotalsBucket), root.in(quotaReceiptsBucket)
		if err := receipts.getJSON([]byte(run), &receipt); err != nil || number <= receipt.Number {
			return err
		}
		for _, use := range uses {
			total, err := addQuotaUse(records, use)
			if err != nil {
				return err
			}
			totals, receipt.End = append(totals, counter.QuotaTotal{Key: use.Key, End: use.End, Total: total}), max(receipt.End, use.End)
		}
		receipt.Number = number
		return receipts.putJSON([]byte(run), receipt)
	})
	if err != nil {
		return nil, err
	}
	return totals, nil
}

// addQuotaUse lets a total fall below 0, since a refund may arrive before the charge that another node made.
func addQuotaUse(records bucket, use counter.QuotaUse) (total int64, _ error) {
	var record quotaRecord
	key := quotaKey(use.End, use.Key)
	if err := records.getJSON(key, &record); err != nil {
		return 0, err
	}
	if use.Reset {
		record = quotaRecord{ResetAt: use.Since}
	}
	if use.Since >= record.ResetAt {
		record.Total = min(record.Total+use.Amount, limit.MaxTotal)
	}
	return record.Total, records.putJSON(key, record)
}

// QuotaTotals gives some totals that come after the given one, in the order of their ends and keys.
func (db *DB) QuotaTotals(after counter.QuotaTotal, most int) (totals []counter.QuotaTotal, _ error) {
	err := db.view(func(root bucket) error {
		return root.in(quotaTotalsBucket).scan(quotaKey(after.End, after.Key+"\x00"), nil, func(key, value []byte) error {
			if len(totals) == most {
				return errStop
			}
			var record quotaRecord
			err := decodeJSON(key, value, &record)
			totals = append(totals, counter.QuotaTotal{Key: string(key[8:]), End: int64(binary.BigEndian.Uint64(key)), Total: record.Total})
			return err
		})
	})
	return totals, err
}

// DropQuotaTotals removes the totals of periods that ended before a time, and the receipts that only they needed.
func (db *DB) DropQuotaTotals(before time.Time) error {
	var ended [][]byte
	var hasTotals bool
	err := db.view(func(root bucket) error {
		return root.in(quotaReceiptsBucket).scan(nil, nil, func(run, value []byte) error {
			var receipt quotaReceipt
			err := decodeJSON(run, value, &receipt)
			if hasTotals = true; receipt.End < before.UnixMicro() {
				ended = append(ended, bytes.Clone(run))
			}
			return err
		})
	})
	if err != nil || !hasTotals {
		return err
	}
	return db.update(func(root bucket) error {
		err := root.in(quotaTotalsBucket).deleteRange(nil, quotaKey(before.UnixMicro(), ""))
		for i := 0; i < len(ended) && err == nil; i++ {
			err = root.in(quotaReceiptsBucket).delete(ended[i])
		}
		return err
	})
}
