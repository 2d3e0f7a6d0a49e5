package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/limiterd/limiterd/bench/report"
)

// largePolicy starts a daemon that holds a million bindings and a million tokens, and applies its own export to it.
func (b *bench) largePolicy() {
	data := filepath.Join(b.folder(), "data")
	fill := b.install("largepolicy", "./cmd/limiterd/internal/largepolicy")
	output, err := exec.Command(fill, data).CombinedOutput()
	expect(err == nil, "filling the database: %v: %s", err, output)
	var cpu, resident, applyTime, applyResident report.Series
	for round := range min(b.rounds, 3) {
		d := b.start(setup{data: data})
		cpu, resident = append(cpu, must(d.CPU()).Seconds()), append(resident, must(d.PeakResident())/(1<<20))
		answer := call("POST", "http://"+d.address+"/v1/check", `{"ip":"203.0.113.7","token":"secret-999999"}`)
		expect(strings.Contains(answer, "publisher:user-999999"), "the last token is not known: %s", answer)
		if round == 0 {
			export, start := d.admin("GET", "/policy", ""), time.Now()
			answer := d.admin("POST", "/policy/apply?prune=true", export)
			expect(strings.Contains(answer, `"changes":[]`), "applying the export changed something: %.200s", answer)
			applyTime, applyResident = append(applyTime, time.Since(start).Seconds()), append(applyResident, must(d.PeakResident())/(1<<20))
		}
		check(d.Stop())
	}
	b.Table(
		report.Row{"", "seconds", "peak MiB"},
		report.Row{"start (CPU)", cpu, resident},
		report.Row{"apply the export", applyTime, applyResident})
	b.AtMost("CPU-seconds of a start with a large policy", cpu, 2)
	b.AtMost("MiB of a start with a large policy", resident, 700)
	b.AtMost("MiB while its export is applied", applyResident, 1024)
}
