package torture

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

const mib = 1 << 20

// scrape reads /metrics. The keys are the series as the page writes them, labels and all.
func scrape(t *testing.T, d *rig.Daemon) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(rig.Call(t, "GET", d.URL("/metrics"), nil).Want(200).Body) {
		if at := strings.LastIndexByte(line, ' '); line[0] != '#' && at > 0 {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			must(t, err)
			series[line[:at]] = value
		}
	}
	return series
}

// liveHeap is how many bytes a probed daemon's heap holds after a collection.
func liveHeap(t *testing.T, d *rig.Daemon) float64 {
	t.Helper()
	for range 2 { // the second empties the pools
		rig.Call(t, "POST", "http://"+d.ProbeListen+"/gc", nil).Want(200)
	}
	return scrape(t, d)["go_memstats_heap_alloc_bytes"]
}

func jobSeries(metric, job string) string {
	return fmt.Sprintf("limiterd_job_%s{name=%q}", metric, job)
}

// awaitRun waits for a whole good run of a job that begins after the call.
func awaitRun(t *testing.T, d *rig.Daemon, job string) {
	t.Helper()
	succeeded := func() float64 { return scrape(t, d)[jobSeries("last_success_timestamp_seconds", job)] }
	for range 2 { // the first may be under way
		last := succeeded()
		rig.Eventually(t, "a run of "+job, func() bool { return succeeded() != last })
	}
}

func raceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func setLimit(t *testing.T, pid int, resource string, value int) {
	t.Helper()
	output, err := exec.Command(rig.Need(t, "prlimit"), fmt.Sprint("--pid=", pid), fmt.Sprintf("--%s=%d:", resource, value)).CombinedOutput()
	if err != nil {
		t.Fatalf("prlimit: %v: %s", err, output)
	}
}

// capMemory has the kernel refuse the daemon more than so much writable memory, which ends it. The race detector's
// own memory would count too, so there the cap is only checked, by the function that is returned.
func capMemory(t *testing.T, d *rig.Daemon, limit int) (check func()) {
	t.Helper()
	if !raceDetector() {
		setLimit(t, d.PID(), "data", limit+threadStacks())
	}
	return func() {
		t.Helper()
		if taken := int(scrape(t, d)["go_memstats_sys_bytes"]); taken > limit {
			t.Errorf("the daemon has taken %d MiB, against a cap of %d", taken/mib, limit/mib)
		}
	}
}

// threadStacks is what the C library sets aside for threads, which the kernel counts though it is not used.
func threadStacks() int { return (runtime.NumCPU() + 12) * 8 * mib }

// memory reads a line of the process's status, such as VmHWM, in MiB.
func memory(t *testing.T, pid int, name string) (inMiB float64) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if os.IsNotExist(err) {
		t.Skip("needs /proc")
	}
	_, rest, _ := strings.Cut(string(status), name+":")
	_, err = fmt.Sscan(rest, &inMiB)
	must(t, err)
	return inMiB / 1024
}
