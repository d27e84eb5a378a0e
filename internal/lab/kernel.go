package lab

import (
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/release"
)

// KernelSince reports whether the running kernel is major.minor or later.
func KernelSince(major, minor int) bool { return release.Running().AtLeast(major, minor, 0) }

// NeedKernel skips the test on a kernel before major.minor, the first that has
// the feature named. It goes by the version and not by a probe, so that a broken
// lab fails its tests and does not skip them.
func NeedKernel(t testing.TB, major, minor int, feature string) {
	t.Helper()
	if !KernelSince(major, minor) {
		t.Skipf("Linux %s lacks %s, which came in %d.%d", release.Running(), feature, major, minor)
	}
}
