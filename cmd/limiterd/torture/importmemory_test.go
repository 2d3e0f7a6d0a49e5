package torture

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

func TestTheLargestImportsFitInMemory(t *testing.T) {
	const customers = 500
	size := sized(256<<10, 64<<20)
	now := time.Now().UTC().Truncate(5 * time.Minute)
	slot := func(n int) time.Time { return now.Add(-time.Duration(1+n/customers) * 5 * time.Minute) }
	prefix := func(n int) string {
		return fmt.Sprintf("2001:db8:%04x:%04x:0000:0000:0000:0000/64,Customer with a long name %03d", n>>16, n&0xffff, n%customers)
	}
	for _, c := range []struct {
		name, target string
		limit        int
		line         func(n int) string
	}{
		{"usage", "/usage/import", 400 * mib, func(n int) string {
			return fmt.Sprintf("c%d,%s,%d\r\n", n%customers, slot(n).Format(time.RFC3339), 1+n%5000)
		}},
		{"usage in the shortest rows", "/usage/import", 400 * mib, func(n int) string { return fmt.Sprintf("c%d,%d,1\n", n%customers, slot(n).Unix()) }},
		{"ranges in wide rows", "/bindings/import", 400 * mib, func(n int) string { return prefix(n) + ",https://example.com/" + strings.Repeat("x", 150) + "\n" }},
		// The policy itself grows by about 250 bytes for each binding, so this has the bound of a policy file of that size.
		{"nearly a million ranges", "/bindings/import", 1024 * mib, func(n int) string { return prefix(n) + "\n" }},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := rig.Start(t, rig.Config{})
			var file strings.Builder
			for n := range customers {
				fmt.Fprintf(&file, "10.0.%d.%d,c%d\n", n>>8, n&255, n)
			}
			d.Admin("POST", "/bindings/import", file.String()).Want(200)
			file.Reset()
			rows := 0
			for ; file.Len() < size-100; rows++ {
				file.WriteString(c.line(rows))
			}
			for _, query := range []string{"?dry_run=true", ""} {
				withinCap := capMemory(t, d, c.limit)
				if got := d.Admin("POST", c.target+query, file.String()).Want(200).Object()["added"]; got != float64(rows) {
					t.Errorf("%v of %d rows were added", got, rows)
				}
				t.Logf("%s%s, %d rows: peak RSS %.0f MiB with the mapped database", c.target, query, rows, memory(t, d.PID(), "VmHWM"))
				withinCap()
				// The cap counts addresses that the runtime has given back, so each import gets a process of its own.
				if d.Stop(); query != "" {
					d.Restart()
				}
			}
		})
	}
}
