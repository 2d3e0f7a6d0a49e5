package addresses_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/admin/imports/addresses"
	"github.com/limiterd/limiterd/admin/imports/sheet"
)

func TestNoCellIsMisread(t *testing.T) {
	for file, want := range map[string]string{
		"Subnet,Remark,Netmask\n192.0.2.0,Cage #B,255.255.255.0":                    "192.0.2.0/24#Cage #B",
		"Office,IPv4,Notes,IPv6\nOslo,192.0.2.0/24,see #OPS-7,2001:db8::/48":        "192.0.2.0/24#see #OPS-7 2001:db8::/48#see #OPS-7",
		"#,Office,Main IP,Spare IP\n1,Oslo,192.0.2.10,198.51.100.10":                "192.0.2.10/32 198.51.100.10/32",
		"#,Office,Subnet,Gateway IP,DNS\n1,Oslo,192.0.2.0/24,192.0.2.1,203.0.113.8": "192.0.2.0/24",
		"Network Address,Subnet Size\n192.0.2.0,/24":                                "192.0.2.0/24",
		"IPv4,Mask,IPv6\n192.0.2.0,24,2001:db8::/48":                                "192.0.2.0/24 2001:db8::/48",
		"cidr,note\n192.0.2.0/24 # old,kept":                                        "192.0.2.0/24#kept",
		"Retired IP\n192.0.2.1":                                                     "192.0.2.1/32",
		"Address,IP\n1 Main St,192.0.2.1":                                           "192.0.2.1/32",
		"Account Owner,Account Name,IP Range\nSales,Hooli,192.0.2.0/24":             "192.0.2.0/24=Hooli",
		"; List, 2026\n192.0.2.0/24 ; A1\n198.51.100.0/24 ; A2\n; end":              "192.0.2.0/24 198.51.100.0/24",
		"// ours\n192.0.2.0/24 // Oslo, 1st floor\n198.51.100.0/24":                 "192.0.2.0/24 198.51.100.0/24",
		"192.0.2.1,192.0.2.5,192.0.2.9\n192.0.2.20,192.0.2.30":                      "192.0.2.1/32 192.0.2.5/32 192.0.2.9/32 192.0.2.20/32 192.0.2.30/32",
		"10.0.0.0,10.0.1.255\n10.1.0.64,10.1.0.127\n10.2.0.2,10.2.0.3":              "10.0.0.0/23 10.1.0.64/26 10.2.0.2/31",
	} {
		if got := read(file, ""); got != want {
			t.Errorf("%q: got %s, want %s", file, got, want)
		}
	}
}

func TestADoubtIsPutToTheUser(t *testing.T) {
	for _, c := range []struct{ file, cause, columns, want string }{
		{"192.0.2.1, 198.51.100.4", "could be the ends of a range", "cidr,cidr", "192.0.2.1/32 198.51.100.4/32"},
		{"192.0.2.10\t192.0.2.12", "could be the ends of a range", "start,end", "192.0.2.10/31 192.0.2.12/32"},
		{"192.0.2.0,24", "could be the prefix length", "cidr,mask", "192.0.2.0/24"},
		{"Network,Hosts\n192.0.2.0,254", "could be the prefix length or the size", "cidr,-", "192.0.2.0/32"},
		{"Oslo,192.0.2.0/24,203.0.113.8", "both have addresses", "note,cidr,-", "192.0.2.0/24#Oslo"},
		{"Subnet,Resolver\n192.0.2.0/24,203.0.113.8", `column 2 ("Resolver") has addresses`, "CIDR, -", "192.0.2.0/24"},
		{"Old IP,New IP\n192.0.2.1,192.0.2.9", `column 1 ("Old IP") has addresses`, "-,cidr", "192.0.2.9/32"},
		{"Range,ExcludedIPs\n192.0.2.0/24,198.51.100.9", `column 2 ("ExcludedIPs") has addresses`, "cidr,-", "192.0.2.0/24"},
		{"Customer ID,Customer Name,IP Range\nK-7,Hooli,::1", "could both name the customer", "-,customer,cidr", "::1/128=Hooli"},
		{"Customer ID,Name,IP Range\nK-7,Hooli,::1", "could both name the customer", "-,customer,cidr", "::1/128=Hooli"},
		{"::1,Oslo,Hooli", "could both name the customer", "cidr,note,customer", "::1/128=Hooli#Oslo"},
		{"IP 1,IP 2,Mask\n192.0.2.0,198.51.100.0,24", "not clear of which addresses", "cidr,-,mask", "192.0.2.0/24"},
		{"First IP,Note\n192.0.2.1,x", "no column is the other", "cidr,note", "192.0.2.1/32#x"},
	} {
		list, err := addresses.Read([]byte(c.file), addresses.Options{NeedsCustomers: true})
		refusal, _ := errors.AsType[*sheet.Error](err)
		if refusal == nil || refusal.Option != "columns" || !strings.Contains(refusal.Cause, c.cause) || len(list.Columns) != strings.Count(c.columns, ",")+1 {
			t.Errorf("%q: got %v and %v, want %s", c.file, err, list.Columns, c.cause)
		}
		if got := readWith(c.file, addresses.Options{Columns: c.columns, NeedsCustomers: true}); got != c.want {
			t.Errorf("%q as %s: got %s, want %s", c.file, c.columns, got, c.want)
		}
	}
	for columns, want := range map[string]string{
		"cidr": "the file has 2 columns", "cidr,range": `"range" is not one of`, "-,-": "no column has", "start,-": "no column is the other",
		"customer,customer": "cannot both be",
	} {
		if got := readWith("::1,::2", addresses.Options{Columns: columns}); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", columns, got, want)
		}
	}
}

func TestPlacesAreNotCustomers(t *testing.T) {
	for _, file := range []string{"::1,DE,DE-HE,Frankfurt,60311", "::1,DE,,,", "cidr,country\n::1,Germany", "Type,Address\nIPv6,::1"} {
		if got := read(file, ""); got != "::1/128" {
			t.Errorf("%q: got %s", file, got)
		}
	}
}

func TestTheReadingIsReported(t *testing.T) {
	list, err := addresses.Read([]byte("#,Name,IP,Rack\n1,Oslo,10.0.0.0/24,R1\n2,Oslo,10.0.0.7,R2\n3,Bergen,10.0.1.1,R3\n4,Bergen,::/120,R4"), addresses.Options{})
	const want = "[{# 1 -} {Name Oslo note} {IP 10.0.0.0/24 cidr} {Rack R1 -}] 257 256"
	if got := fmt.Sprint(list.Columns, list.IPv4Addresses, list.IPv6Addresses); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
