package ingest

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/limiterd/limiterd/engine/usage"
)

// A cell is one slot of one customer, who is given by an index.
type cell uint64

func cellOf(customer int, slot usage.Slot) cell { return cell(customer)<<32 | cell(uint32(slot)) }
func (c cell) customer() int                    { return int(c >> 32) }
func (c cell) slot() usage.Slot                 { return usage.Slot(uint32(c)) }

type counts struct{ requests, denied int64 }

func (c counts) plus(other counts) counts {
	return counts{c.requests + other.requests, c.denied + other.denied}
}

const recordSize = 24

// A spool keeps counts in a temporary file until the whole log has been read and accepted.
type spool struct {
	file    *os.File
	records int64
}

// An extent is a run of a spool's records.
type extent struct{ first, records int64 }

func newSpool(folder string) (*spool, error) {
	file, err := os.CreateTemp(folder, "ingest-*.tmp")
	if err != nil {
		return nil, err
	}
	// With no name, the file goes with the process, however that ends.
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &spool{file: file}, nil
}

// write appends the cells in order.
func (s *spool) write(cells map[cell]counts) (extent, error) {
	data := make([]byte, 0, recordSize*len(cells))
	for _, c := range slices.Sorted(maps.Keys(cells)) {
		for _, n := range [...]uint64{uint64(c), uint64(cells[c].requests), uint64(cells[c].denied)} {
			data = binary.LittleEndian.AppendUint64(data, n)
		}
	}
	written := extent{s.records, int64(len(cells))}
	s.records += written.records
	_, err := s.file.Write(data)
	return written, err
}

func (s *spool) read(e extent, visit func(cell, counts)) error {
	records := bufio.NewReaderSize(io.NewSectionReader(s.file, e.first*recordSize, e.records*recordSize), 64<<10)
	record, number := make([]byte, recordSize), binary.LittleEndian.Uint64
	for range e.records {
		if _, err := io.ReadFull(records, record); err != nil {
			return err
		}
		visit(cell(number(record)), counts{int64(number(record[8:])), int64(number(record[16:]))})
	}
	return nil
}
