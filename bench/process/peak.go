package process

import (
	"fmt"
	"os"
	"strings"
)

// PeakResident is the most resident memory that it has had so far, in bytes.
func (p *Process) PeakResident() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024, err
}
