package billing

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"

	"github.com/limiterd/limiterd/engine/usage/internal/codec"
)

// ErrNoIngest says that no ingest has an id, or that it was undone.
var ErrNoIngest = errors.New("there is no such ingest")

// IngestMark says how far an ingest has read its log.
type IngestMark struct {
	Ingest uint64
	All    bool
	Mark   []byte
}

// ingestRecord is kept until its ingest is undone, so that a log is recognised however old it is.
type ingestRecord struct {
	Ingest
	Head []byte `json:"head"`
}

func (r *ingestRecord) markKey() []byte { return append(bytes.Clone(r.Head), numberKey(r.ID)...) }

func (tx *ledgerTx) ingest(id uint64) (record ingestRecord, err error) {
	data, err := tx.Get(ingestsTable, numberKey(id))
	if data == nil {
		return record, cmp.Or(err, ErrNoIngest)
	}
	err = json.Unmarshal(data, &record)
	return record, err
}

// openIngest returns the stored record of an ingest, or a new one if it has no id yet.
func (e *historyEdit) openIngest(ingest *Ingest, head [16]byte) (ingestRecord, error) {
	if ingest.ID != 0 {
		return e.ingest(ingest.ID)
	}
	id, err := e.AddToTotal(string(ingestsTable), 1)
	return ingestRecord{Head: head[:], Ingest: Ingest{
		ID: uint64(id), Time: e.now.UTC(), Actor: ingest.Actor, Source: ingest.Source, File: ingest.File, Reason: ingest.Reason, All: ingest.All,
	}}, err
}

func (tx *ledgerTx) saveIngest(record *ingestRecord, mark []byte) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return cmp.Or(tx.Put(ingestsTable, numberKey(record.ID), data), tx.Put(marksTable, record.markKey(), append([]byte{byte(codec.Bit(record.All))}, mark...)))
}

// Ingest returns one ingest, or ErrNoIngest.
func (l *Ledger) Ingest(id uint64) (ingest Ingest, err error) {
	err = l.view(func(tx *ledgerTx) error {
		record, err := tx.ingest(id)
		ingest = record.Ingest
		return err
	})
	return ingest, err
}

// Ingests lists up to limit ingests, newest first. If before is not 0, the list starts below that id.
func (l *Ledger) Ingests(before uint64, limit int) (ingests []Ingest, err error) {
	var from []byte
	if before != 0 {
		from = numberKey(before)
	}
	scanErr := l.view(func(tx *ledgerTx) error {
		return tx.Scan(ingestsTable, from, true, func(_, data []byte) bool {
			ingests = append(ingests, Ingest{})
			err = json.Unmarshal(data, &ingests[len(ingests)-1])
			return err == nil && len(ingests) < limit
		})
	})
	return ingests, cmp.Or(scanErr, err)
}

// IngestMarks returns the marks of the ingests whose logs have some head, oldest first.
func (l *Ledger) IngestMarks(head [16]byte) (marks []IngestMark, err error) {
	err = l.view(func(tx *ledgerTx) error {
		return tx.Scan(marksTable, head[:], false, func(key, data []byte) bool {
			id, found := bytes.CutPrefix(key, head[:])
			if found {
				marks = append(marks, IngestMark{binary.BigEndian.Uint64(id), data[0] != 0, bytes.Clone(data[1:])})
			}
			return found
		})
	})
	return marks, err
}
