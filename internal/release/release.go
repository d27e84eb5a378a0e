// Package release gives the version of the running kernel.
//
// Distributions backport freely, so a version proves only that a change is
// there, never that it is missing. Use it only where no probe is possible.
package release

import (
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// A Kernel is a version: major, minor and patch level.
type Kernel [3]int

// Parse reads the start of a release such as "6.1.0-18-amd64". What is missing
// is 0.
func Parse(release string) (k Kernel) {
	_, _ = fmt.Sscanf(release, "%d.%d.%d", &k[0], &k[1], &k[2])
	return k
}

// Running returns the running kernel's version.
var Running = sync.OnceValue(func() Kernel {
	var name unix.Utsname
	_ = unix.Uname(&name) // fails only for a bad pointer
	return Parse(unix.ByteSliceToString(name.Release[:]))
})

// AtLeast reports whether k is the given version or a later one.
func (k Kernel) AtLeast(major, minor, patch int) bool {
	return slices.Compare(k[:], []int{major, minor, patch}) >= 0
}
