package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"strings"

	"github.com/xuri/excelize/v2"
)

// maxUnzipped keeps a workbook within the memory that the largest CSV file takes.
const maxUnzipped = 32 << 20

// isWorkbook also knows Excel's old format, so that it is refused by name.
func isWorkbook(file []byte) bool {
	return bytes.HasPrefix(file, []byte("PK\x03\x04")) || bytes.HasPrefix(file, []byte("\xd0\xcf\x11\xe0"))
}

// workbookText writes the one sheet that has data as CSV, with each row on the line of its number.
func workbookText(file []byte) ([]byte, error) {
	// Raw values have every digit of a count, and give a date as the number of its day whatever the locale.
	book, err := excelize.OpenReader(bytes.NewReader(file), excelize.Options{RawCellValue: true, UnzipSizeLimit: maxUnzipped, UnzipXMLSizeLimit: maxUnzipped})
	if err != nil {
		return nil, Errorf(0, "the file is not an .xlsx workbook of at most %d MiB unzipped (%v); save it as CSV UTF-8", maxUnzipped>>20, err)
	}
	defer book.Close()
	if properties, _ := book.GetWorkbookProps(); properties.Date1904 != nil && *properties.Date1904 {
		return nil, Errorf(0, "the workbook counts its dates from 1904; save it as CSV UTF-8")
	}
	var text []byte
	var textOf string
	for _, name := range book.GetSheetList() {
		switch found, err := sheetText(book, name); {
		case err != nil:
			return nil, Errorf(0, "sheet %s cannot be read: %v", Quote(name), err)
		case len(bytes.TrimSpace(found)) == 0:
		case text != nil:
			return nil, Errorf(0, "the sheets %s and %s both have data; save the one to import as a file of its own", Quote(textOf), Quote(name))
		default:
			text, textOf = found, name
		}
	}
	return text, nil
}

func sheetText(book *excelize.File, name string) ([]byte, error) {
	rows, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var text bytes.Buffer
	records := csv.NewWriter(&text)
	for rows.Next() {
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		for i := range cells {
			cells[i] = strings.ReplaceAll(cells[i], "\n", "; ")
		}
		if err = errors.Join(err, records.Write(cells)); err != nil {
			return nil, err
		}
		if text.Len() > MaxFile {
			return nil, fmt.Errorf("it is larger than %d MiB", MaxFile>>20)
		}
	}
	records.Flush()
	return text.Bytes(), rows.Error()
}
