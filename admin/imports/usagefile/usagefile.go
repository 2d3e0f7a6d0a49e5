// Package usagefile reads usage history from a table: customer, time, requests, and optionally denied and peak_rps.
package usagefile

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/billing"
)

// maxTitleRows is how far down the header is looked for.
const maxTitleRows = 50

// A File has at least one row. Whether their times are acceptable is the ledger's to judge.
type File struct {
	Rows    []billing.Row
	Columns []sheet.Column
}

// Customers finds the id of the customer that a line names, or "" if there is none.
type Customers interface {
	Find(line int, written string) (string, error)
}

// Read reads CSV or a workbook. An error is a *sheet.Error.
func Read(file []byte, customers Customers) (*File, error) {
	table, err := sheet.Open(file)
	if err != nil {
		return nil, err
	}
	most := min(bytes.Count(table.Text, []byte("\n"))+1, len(table.Text)/len("a,1772366400,1\n"))
	rows := make([]billing.Row, 0, most) // growing it would take four times the memory
	for monthFirst := false; ; monthFirst = true {
		r := reader{
			File: File{Rows: rows}, customers: customers, ids: map[string]string{},
			commaGroups: table.Separator == ',', calendar: calendar{assumeMonthFirst: monthFirst},
		}
		if err := r.readAll(table); err != nil {
			return nil, err
		}
		if !r.calendar.assumedWrongly() {
			return &File{r.Rows, r.Columns}, nil
		}
	}
}

type reader struct {
	File
	customers   Customers
	ids         map[string]string // by the name as written
	commaGroups bool              // where commas separate cells, they are not the decimal mark
	columns     *columns
	titles      int
	widestTitle sheet.Row
	calendar    calendar
}

func (r *reader) readAll(table *sheet.Sheet) error {
	for row, err := range table.Rows() {
		switch {
		case err != nil || row.IsComment():
		case r.columns == nil:
			err = r.findHeader(sheet.Row{Line: row.Line, Cells: slices.Clone(row.Cells)})
		case !slices.Equal(row.Cells, r.columns.header): // it repeats where files were joined
			err = r.add(row)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case r.columns == nil && r.titles > 0:
		return errNoHeader(r.widestTitle)
	case len(r.Rows) == 0:
		return sheet.Errorf(0, "the file has no rows of usage")
	}
	return cmp.Or(r.columns.unread.err(), r.calendar.err())
}

func (r *reader) findHeader(row sheet.Row) (err error) {
	if r.columns, err = namedColumns(row); r.columns != nil || err != nil {
		return err
	}
	// A wide row above the data is a header in other words, or a row with a fault.
	if unnamed := unnamedColumns(row); unnamed != nil && len(r.widestTitle.Cells) <= 1 {
		r.columns = unnamed
		return r.add(row)
	} else if r.titles++; unnamed != nil || r.titles > maxTitleRows {
		return errNoHeader(r.widestTitle)
	}
	if len(r.widestTitle.Cells) < len(row.Cells) {
		r.widestTitle = row
	}
	return nil
}

func (r *reader) add(row sheet.Row) (err error) {
	if len(row.Cells) > r.columns.width {
		return sheet.Errorf(row.Line, "the row has %d cells but the table has %d columns; put quotes around a value that holds the separator",
			len(row.Cells), r.columns.width)
	}
	parsed := billing.Row{Line: row.Line}
	start, err := r.calendar.read(r.columns.moment(row), row.Line)
	if err != nil {
		return err
	}
	if parsed.Slot = usage.SlotOf(start); !parsed.Slot.Time().Equal(start) {
		return sheet.Errorf(row.Line, "the time %s is not the start of a 5-minute slot; add the counts up into slots that start at :00, :05, :10 and so on",
			start.Format(time.RFC3339Nano))
	}
	if parsed.Customer, err = r.customer(row.Cell(r.columns.at[customer]), row.Line); err != nil {
		return err
	}
	for i, count := range [...]*int64{&parsed.Requests, &parsed.Denied, &parsed.PeakRPS} {
		column := requests + field(i)
		if cell := row.Cell(r.columns.at[column]); cell != "" || column == requests {
			if *count, err = parseCount(cell, r.commaGroups); err != nil {
				return sheet.Errorf(row.Line, "%s %s %v", column, sheet.Quote(cell), err)
			}
		}
	}
	if parsed.Denied > parsed.Requests {
		return sheet.Errorf(row.Line, "denied (%d) is more than requests (%d), which must include the denied ones", parsed.Denied, parsed.Requests)
	}
	r.columns.unread.see(row, parsed.Requests, r.commaGroups)
	if r.Rows = append(r.Rows, parsed); r.Columns == nil {
		r.Columns = r.columns.describe(row)
	}
	return nil
}

func (r *reader) customer(written string, line int) (id string, err error) {
	if id = r.ids[written]; id != "" {
		return id, nil
	}
	if written == "" {
		return "", sheet.Errorf(line, "customer is empty")
	}
	if id, err = r.customers.Find(line, written); err == nil && id == "" {
		err = sheet.Errorf(line, "there is no customer %s; create it first", sheet.Quote(written))
	}
	r.ids[written] = id
	return id, err
}
