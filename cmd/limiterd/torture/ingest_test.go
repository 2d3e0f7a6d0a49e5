package torture

import (
	"fmt"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// accessLog has a line every ten seconds, from addresses of the customer mirrored.
func accessLog(start time.Time, lines int) string {
	return joined(lines, "", func(i int) string {
		at := start.Add(time.Duration(i) * 10 * time.Second).Format("02/Jan/2006:15:04:05 -0700")
		return fmt.Sprintf("198.18.0.%d - - [%s] \"GET /file-%d HTTP/1.1\" 200 512\n", i%250, at, i)
	})
}

// ingestRegister is a log that grows with each version, and is sent whole each time.
func ingestRegister(start time.Time) *register {
	const newLines = 20
	return &register{
		name: "an ingest",
		write: func(version int) (string, string, string) {
			return "POST", "/usage/ingest?source=mirror&all=true", accessLog(start, version*newLines)
		},
		read: func(t *testing.T, d *rig.Daemon) int {
			samples, ingests := samplesOf(d, "mirrored"), len(records(d, "/usage/ingests?"))
			if requests := requestsIn(samples); requests != int64(ingests*newLines) {
				t.Fatalf("%d ingests of %d new lines each have added %d requests", ingests, newLines, requests)
			}
			wantFiguresOf(t, d, "mirrored", samples)
			return ingests
		},
	}
}
