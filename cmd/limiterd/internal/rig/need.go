package rig

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Need returns the path of a program, and skips the test if it is missing. In CI, make test fails for any skip.
func Need(t testing.TB, program string) string {
	t.Helper()
	for _, name := range []string{program, "/usr/sbin/" + program} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skipf("needs %s, which is not on PATH", program)
	return ""
}

// NeedFile skips the test unless a file exists. A program on PATH does not imply its libraries.
func NeedFile(t testing.TB, path, providedBy string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		t.Skipf("needs %s, from %s", path, providedBy)
	}
	return path
}

// NeedWorking skips the test unless a command succeeds, such as one that imports a library. It returns the output.
func NeedWorking(t testing.TB, what, program string, args ...string) string {
	t.Helper()
	output, err := exec.Command(Need(t, program), args...).CombinedOutput()
	if err != nil {
		t.Skipf("needs %s (%s: %v)", what, program, err)
	}
	return string(output)
}

var versionPattern = regexp.MustCompile(`\d+(\.\d+)*`)

// NeedVersion is Need for a program whose first printed number, when it is run with args, is oldest or later.
func NeedVersion(t testing.TB, program, oldest string, args ...string) string {
	t.Helper()
	found := versionPattern.FindString(NeedWorking(t, program+" "+oldest+" or later", program, args...))
	if slices.Compare(versionParts(found), versionParts(oldest)) < 0 {
		t.Skipf("needs %s %s or later, and found %q", program, oldest, found)
	}
	return Need(t, program)
}

func versionParts(version string) (parts []int) {
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part) // no version at all counts as 0
		parts = append(parts, n)
	}
	return parts
}
