package lab

import (
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// Kernel returns the running kernel's release.
func Kernel() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // fails only for a bad pointer
	return unix.ByteSliceToString(name.Release[:])
}

// KernelSince reports whether the running kernel is major.minor or later.
func KernelSince(major, minor int) bool {
	running := make([]int, 2)
	if _, err := fmt.Sscanf(Kernel(), "%d.%d", &running[0], &running[1]); err != nil {
		panic(fmt.Sprintf("the kernel's release %q: %v", Kernel(), err))
	}
	return slices.Compare(running, []int{major, minor}) >= 0
}

// NeedKernel skips the test on a kernel before major.minor, the first that has
// the feature named. It goes by the version and not by a probe, so that a broken
// lab fails its tests and does not skip them.
func NeedKernel(t testing.TB, major, minor int, feature string) {
	t.Helper()
	if !KernelSince(major, minor) {
		t.Skipf("Linux %s lacks %s, which came in %d.%d", Kernel(), feature, major, minor)
	}
}
