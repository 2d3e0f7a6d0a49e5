package sheet_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/limiterd/limiterd/admin/imports/sheet"
)

// read renders each row as "line:cell|cell".
func read(file string) (string, error) {
	text, err := sheet.Text([]byte(file))
	if err != nil {
		return "", err
	}
	var rows []string
	for row, err := range sheet.New(text).Rows() {
		if err != nil {
			return "", err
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
