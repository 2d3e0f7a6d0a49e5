// Package usagefile reads usage history from CSV: customer, time, requests, and optionally denied and peak_rps.
package usagefile

import (
	"bytes"
	"cmp"
	"time"

	"github.com/limiterd/limiterd/admin/imports/sheet"
)

// A Row is what one line says of one slot. Whether the customer exists and the time is acceptable is the caller's to judge.
type Row struct {
	Line     int
	Customer string    // an id or a name, as written
	Time     time.Time // UTC
	Requests int64
	Denied   int64 // at most Requests
	PeakRPS  int64 // 0 if the file has none
}

// maxTitleRows is how far down the header is looked for.
const maxTitleRows = 50

// Read returns the file's rows, of which there is at least one. An error is a *sheet.Error.
func Read(file []byte) ([]Row, error) {
	text, err := sheet.Text(file)
	if err != nil {
		return nil, err
	}
	table := sheet.New(text)
	most := min(bytes.Count(text, []byte("\n"))+1, len(text)/len("a,1772366400,1\n"))
	r := reader{commaGroups: table.Separator == ',', rows: make([]Row, 0, most)} // growing it would take four times the memory
	for row, err := range table.Rows() {
		if err == nil {
			err = r.read(row)
		}
		if err != nil {
			return nil, err
		}
	}
	switch {
	case r.columns == nil && r.titles > 0:
		return nil, errNoHeader(r.widestTitle)
	case len(r.rows) == 0:
		return nil, sheet.Errorf(0, "the file has no rows of usage")
	}
	if err := cmp.Or(r.columns.unread.err(), r.calendar.settle(r.rows)); err != nil {
		return nil, err
	}
	return r.rows, nil
}

type reader struct {
	commaGroups bool // where commas separate cells, they are not the decimal mark
	columns     *columns
	titles      int
	widestTitle sheet.Row
	calendar    calendar
	rows        []Row
}

func (r *reader) read(row sheet.Row) error {
	if r.columns != nil {
		if r.columns.isHeader(row) { // files joined end to end
			return nil
		}
		return r.add(row)
	}
	var err error
	if r.columns, err = namedColumns(row); r.columns != nil || err != nil {
		return err
	}
	if r.columns = unnamedColumns(row); r.columns != nil {
		if len(r.widestTitle.Cells) > 1 { // a header in other words, or a row with a fault
			return errNoHeader(r.widestTitle)
		}
		return r.add(row)
	}
	if r.titles++; len(r.widestTitle.Cells) < len(row.Cells) {
		r.widestTitle = row
	}
	if r.titles > maxTitleRows {
		return errNoHeader(r.widestTitle)
	}
	return nil
}

func (r *reader) add(row sheet.Row) error {
	if len(row.Cells) > r.columns.width {
		return sheet.Errorf(row.Line, "the row has %d cells but the table has %d columns; put quotes around a value that holds the separator",
			len(row.Cells), r.columns.width)
	}
	parsed := Row{Line: row.Line, Customer: row.Cell(r.columns.at[customer])}
	if parsed.Customer == "" {
		return sheet.Errorf(row.Line, "customer is empty")
	}
	var err error
	if parsed.Time, err = r.calendar.read(r.columns.moment(row), row.Line, len(r.rows)); err != nil {
		return err
	}
	for i, count := range []*int64{&parsed.Requests, &parsed.Denied, &parsed.PeakRPS} {
		column := requests + field(i)
		cell := row.Cell(r.columns.at[column])
		if cell == "" && column != requests {
			continue
		}
		if *count, err = parseCount(cell, r.commaGroups); err != nil {
			return sheet.Errorf(row.Line, "%s %s %v", column, sheet.Quote(cell), err)
		}
	}
	if parsed.Denied > parsed.Requests {
		return sheet.Errorf(row.Line, "denied (%d) is more than requests (%d), which must include the denied ones", parsed.Denied, parsed.Requests)
	}
	r.columns.unread.see(row, parsed.Requests, r.commaGroups)
	r.rows = append(r.rows, parsed)
	return nil
}
