package sheet_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/limiterd/limiterd/admin/imports/sheet"
)

// read renders each row as "line:cell|cell".
func read(file string) (string, error) {
	table, err := sheet.Open([]byte(file))
	if err != nil {
		return "", err
	}
	var rows []string
	for row, err := range table.Rows() {
		if err != nil {
			return "", err
		}
		if row.IsComment() {
			continue
		}
		rows = append(rows, fmt.Sprintf("%d:%s", row.Line, strings.Join(row.Cells, "|")))
	}
	return strings.Join(rows, " "), nil
}

func TestRows(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("é\tb\r\nc\td\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ file, want string }{
		"commas":                   {"a,b\nc,d", "1:a|b 2:c|d"},
		"semicolons beside commas": {"a, Inc.;1,5\nc, Ltd;2,5\n", "1:a, Inc.|1,5 2:c, Ltd|2,5"},
		"tabs and an empty cell":   {"a\t\tb\n", "1:a||b"},
		"tabs as padding":          {"a,\tb\t\nc,\t\td\t\n", "1:a|b 2:c|d"},
		"declared separator":       {"sep=;\na,b;c\nd,e\nf,g", "2:a,b|c 3:d,e 4:f,g"},
		"UTF-8 mark":               {"\ufeff\"a\",b\n", "1:a|b"},
		"UTF-16":                   {utf16, "1:é|b 2:c|d"},
		"mixed line ends":          {"a\rb\r\nc\n", "1:a 2:b 3:c"},
		"empty rows and comments":  {"# x;y\n\n , ,\n  # z\n,#z\na,b,,\n", "6:a|b"},
		"separators in a comment":  {"a,b # x;y\n", "1:a|b # x;y"},
		"a column headed #":        {"#;a\n#1 Hosting;b\n#N/A;c\n", "1:#|a 2:#1 Hosting|b 3:#N/A|c"},
		"other comments":           {"; x\n// y;z\n#192.0.2.1\na\n", "4:a"},
		"fences":                   {"```csv\na,b\n```\n", "2:a|b"},
		"invisible blanks":         {"\u200ba\u00a0, \"b,c\"\n", "1:a|b,c"},
		"line break in a cell":     {"a,\"b\nc\"\nd,e\n", "1:a|b\nc 3:d|e"},
		"stray quote":              {"a,19\" rack\nb,c\n", "1:a|19\" rack 2:b|c"},
	} {
		if got, err := read(c.file); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for file, want := range map[string]string{
		"a,b\nc,\"d\ne,f\n":                "line 2: a quote",
		"a,\"b\nc,\"d\"\ne,f\n":            "line 1: a quote",
		"a\nM\xfcller\n":                   `line 2: "M\xfcller" is not UTF-8`,
		"a\x00,\x00b\x00":                  "line 1: ",
		"a\n" + strings.Repeat(",", 2<<20): "line 2: the line is longer",
	} {
		if _, err := read(file); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s…", sheet.Quote(file), err, want)
		}
	}
}

func workbook(t *testing.T, sheets ...[][]any) string {
	t.Helper()
	book := excelize.NewFile()
	for i, rows := range sheets {
		name := fmt.Sprint("Sheet", i+1)
		_, err := book.NewSheet(name)
		for n, row := range rows {
			err = errors.Join(err, book.SetSheetRow(name, fmt.Sprint("A", n+1), &row))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	file, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestWorkbooks(t *testing.T) {
	rows := [][]any{{"Möwe; Inc.", nil, 1234567890123}, {}, {"a\nb", time.Date(2026, 2, 20, 12, 0, 0, 0, time.UTC)}}
	if got, err := read(workbook(t, nil, rows)); err != nil || got != "1:Möwe; Inc.||1234567890123 3:a; b|46073.5" {
		t.Errorf("got %q, %v", got, err)
	}
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	if _, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", UncompressedSize64: 1 << 30}); err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{
		workbook(t, rows, rows):   `the sheets "Sheet1" and "Sheet2" both have data`,
		bomb.String():             "unzip size exceeds",
		"\xd0\xcf\x11\xe0 of old": "not an .xlsx workbook",
	} {
		if _, err := read(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestFold(t *testing.T) {
	if a, b := sheet.Fold("Cafe\u0301  STRASSE"), sheet.Fold("café Straße"); a != b {
		t.Errorf("%q and %q differ", a, b)
	}
}

func FuzzRows(f *testing.F) {
	for _, seed := range []string{"a,b\n", "sep=;\n\"a\n\";b", "\xff\xfea\x00", "# c\n\"", "a\t\"b\"\"\"\r"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		if _, err := read(file); err != nil {
			if _, ok := errors.AsType[*sheet.Error](err); !ok {
				t.Fatalf("%v is a %T", err, err)
			}
		}
	})
}

func TestAnOpenQuoteIsFoundEarlyAndBlankLinesHideNoRow(t *testing.T) {
	blank := strings.Repeat("\n", 3<<20)
	var rows []string
	var last error
	for row, err := range (&sheet.Sheet{Separator: ',', Text: []byte("a,b" + blank + "c,d\n\"" + strings.Repeat("x\n", 3<<20))}).Rows() {
		rows, last = append(rows, row.String()), err
	}
	if got := strings.Join(rows, " "); got != "a,b c,d " || last == nil || !strings.Contains(last.Error(), "not closed") {
		t.Errorf("the rows are %.40q, and the error is %v", got, last)
	}
}
