package usagefile_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/admin/imports/usagefile"
)

// anyCustomer takes every name for an id.
type anyCustomer struct{}

func (anyCustomer) Find(_ int, written string) (string, error) { return written, nil }

func read(file string) string {
	read, err := usagefile.Read([]byte(file), anyCustomer{})
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, r := range read.Rows {
		lines = append(lines, fmt.Sprintf("%s %s %d %d", r.Customer, r.Slot.Time().Format(time.RFC3339), r.Requests, r.Denied))
	}
	return strings.Join(lines, "; ")
}

func TestLayouts(t *testing.T) {
	const want = "acme 2026-02-20T14:05:00Z 12 3"
	for _, file := range []string{
		"customer,time,requests,denied\nacme,2026-02-20T14:05:00Z,12,3\n",
		"acme,2026-02-20T14:05:00Z,12,3",
		"customer,time,tz,requests,denied\nacme,2026-02-20 15:05,+01:00,12,3",
		"customer,time,Time Zone,requests,denied\nacme,2026-02-20 14:05,Etc/UTC,12,3",
		"customer,time,timezone,requests,denied\nacme,2026-02-20T15:05:00+01:00,Europe/Oslo,12,3",
		"customer,date,time,requests,denied\nacme,46073,0.586805555555556,12,3",
		"Usage\n\nacme,2026-02-20T14:05:00Z,12,3",
		"Report\nDate;2026-03-01\n\nDENIED;Requests ;Region;Time (UTC);Customer;\n3;12;eu;2026-02-20 14:05;acme;\n;;;;\n",
		"customer name,customerId,date,time,requests,denied\nAcme Inc,acme,2026-02-20,14:05,12,3\n",
		"customer,date,time,requests,denied\nacme,2026-02-20,2026-02-20 14:05,12,3\n",
		"customer,time,requests,denied\ncustomer,time,requests,denied\nacme,2026-02-20T14:05:00Z,12,3\n",
	} {
		if got := read(file); got != want {
			t.Errorf("%q: %s", file, got)
		}
	}
}

func TestTimes(t *testing.T) {
	for _, cell := range []string{
		"2026-02-20T19:35:00+05:30", "2026-02-20 09:05:00-0500", "2026-02-20 15:05:00+01", "2026-02-20t14:05z",
		"2026-02-20 14:05:00.000 UTC", "2026-02-20 14:05:00 +0000 UTC", "2026-02-20 16:05 GMT+02:00", "2026/2/20 14:05",
		"20.02.2026 14:05", "20/02/2026 14:05:00", "2/20/26 2:05 PM", "2/20/2026, 2:05:00\u202fpm", "20-Feb-26 14:05",
		"Feb 20, 2026 2:05 PM", "1771596300", "1771596300000", "46073.58681", "46073,5868055556",
	} {
		if got := read("customer;time;requests\nacme;" + cell + ";1"); got != "acme 2026-02-20T14:05:00Z 1 0" {
			t.Errorf("%s: %s", cell, got)
		}
	}
}

func TestOtherRowsSettleADate(t *testing.T) {
	for other, want := range map[string]string{"20/02/2026": "2026-02-03T00:00", "02/20/2026": "2026-03-02T00:00"} {
		if got := read("a,03/02/2026,1\na," + other + " 00:05,1"); !strings.HasPrefix(got, "a "+want) {
			t.Errorf("beside %s: %s", other, got)
		}
	}
}

func TestCounts(t *testing.T) {
	for cell, want := range map[string]string{
		"12.0": " 12 0", "12,00": " 12 0", "1.2345E+04": " 12345 0", "1,2e3": " 1200 0", "１２": " 12 0", "+7": " 7 0",
		"1,234,567": " 1234567 0", "1.234.567": " 1234567 0", "12,34,567": " 1234567 0", "1\u00a0234": " 1234 0",
		"1'234": " 1234 0", "1.234,00": " 1234 0", "1,234.000": " 1234 0", "0.000": " 0 0", "1234.000": " 1234 0",
		"1.000": "ambiguous", "1,234": "ambiguous", "-1": "negative", "(5)": "negative", "1.5": "not a whole",
		"NaN": "not a number", "#DIV/0!": "not a number", "0x10": "not a number", "": "not a number", "1e99": "more than",
	} {
		if got := read("customer;time;requests\nacme;2026-02-20 14:05;" + cell); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", cell, got, want)
		}
	}
	if got := read(`acme,2026-02-20 14:05,"1,234"`); !strings.HasSuffix(got, " 1234 0") {
		t.Errorf("a comma between thousands in a file of commas: %s", got)
	}
}

func TestRefusals(t *testing.T) {
	const header = "customer,time,requests\n"
	for file, want := range map[string]string{
		"":                                  "the file has no rows",
		header:                              "the file has no rows",
		"time,requests\n":                   "line 1: the header has no customer column",
		"customer,time,requests,Requests\n": "line 1: columns 3 and 4",
		"a,soon,1\na,2026-02-20 14:05,1":    `line 1: "a,soon,1" is neither`,
		"customer,time,timezone,requests\na,2026-03-01 00:05,Asia/Tokyo,1": `line 2: time "2026-03-01 00:05 Asia/Tokyo" has a time zone`,
		"a,2026-02-20 14:06,1":                 "line 1: the time 2026-02-20T14:06:00Z is not the start",
		"a,2026-02-20 14:05,1,2":               "line 1: denied (2) is more",
		header + "a,01/02/2026 14:05,1":        `line 2: time "01/02/2026 14:05" is ambiguous`,
		header + "a,2026-02-30 14:05,1":        `line 2: time "2026-02-30 14:05" is not a date`,
		header + "a,2026-02-20 14:05 CST,1":    `line 2: time "2026-02-20 14:05 CST" has a time zone`,
		header + "a,2026-02-20,1":              `line 2: time "2026-02-20" has no time of day`,
		header + "a,2026-02-20 14:05,1,234":    "line 2: the row has 4 cells",
		header + ",2026-02-20 14:05,1":         "line 2: customer is empty",
		header + "\nTotal,,1":                  "line 3: time is empty",
		"a,20/2/26 0:05,1\na,2/20/26 0:05,1\n": `line 2: time "2/20/26 0:05" has the month first`,
	} {
		if got := read(file); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %q, want %s…", file, got, want)
		}
	}
}

func TestDenialsUnderAnotherHeadingAreNotBilled(t *testing.T) {
	file := func(headings, first, second string) string {
		return "customer,time,requests," + headings + "\na,2026-02-20 14:05,12," + first + "\na,2026-02-20 14:10,20," + second
	}
	for _, c := range [][4]string{
		{"deneid", "0", "3", `column 4, "deneid"`},
		{"abgelehnt", "12", "", `column 4, "abgelehnt"`},
		{"Rejected", "n/a", "0", `column 4, "Rejected"`},
		{"errors,HTTP 429s", "1,0", "1,2", `column 5, "HTTP 429s"`},
		{",notes", "3,x", "0,y", `column 4, ""`},
	} {
		if got := read(file(c[0], c[1], c[2])); !strings.HasPrefix(got, "line 1: there is no denied column, and "+c[3]) || !strings.Contains(got, "Rename it") {
			t.Errorf("%s: %s", c[0], got)
		}
	}
	for _, harmless := range []string{
		file("notes", "3", "sale"), file("index", "1", "2"), file("region", "1", "eu"), file("bytes", "5", "9000"),
		file("spare", "0", ""), file("errors,denied", "1,", "2,"),
		",customer,time,requests\n0,a,2026-02-20 14:05,12\n1,a,2026-02-20 14:10,20",
	} {
		if got := read(harmless); got != "a 2026-02-20T14:05:00Z 12 0; a 2026-02-20T14:10:00Z 20 0" {
			t.Errorf("%q: %s", harmless, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("customer,time,requests,denied\nacme,2026-02-20T14:05:00Z,12,3\n")
	f.Add(",customer,time,requests,errors\n1,acme,2026-02-20T14:05:00Z,12,3\n")
	f.Add("a;3/2/26 1:05 PM;1.234,0\nb;20/2/26;1e3\nc;46073.5;1")
	f.Fuzz(func(t *testing.T, file string) {
		read, err := usagefile.Read([]byte(file), anyCustomer{})
		if err != nil {
			return
		}
		for _, r := range read.Rows {
			if r.Line < 1 || r.Customer == "" || r.Denied < 0 || r.Denied > r.Requests {
				t.Fatalf("accepted %+v", r)
			}
		}
	})
}

func BenchmarkReadMonth(b *testing.B) {
	file := bytes.NewBufferString("customer,time,requests,denied\n")
	for slot := range int64(31 * 288) {
		fmt.Fprintf(file, "acme,%s,%d,0\n", time.Unix(1767225600+300*slot, 0).UTC().Format(time.RFC3339), slot)
	}
	b.SetBytes(int64(file.Len()))
	for b.Loop() {
		if _, err := usagefile.Read(file.Bytes(), anyCustomer{}); err != nil {
			b.Fatal(err)
		}
	}
}
