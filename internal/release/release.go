// Package release gives the version of the running kernel.
//
// Distributions backport freely, so a version proves only that a change is
// there, never that it is missing. Use it only where no probe is possible.
package release

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A Kernel is a version: major, minor and patch level.
type Kernel [3]int

// Parse returns the version in what uname calls the release and the version. A
// Debian 12 kernel's release always begins with 6.1.0, and its real version
// follows the word Debian. What is missing is 0.
func Parse(release, version string) (k Kernel) {
	if _, upstream, found := strings.Cut(version, " Debian "); found {
		release = upstream
	}
	_, _ = fmt.Sscanf(release, "%d.%d.%d", &k[0], &k[1], &k[2])
	return k
}

func (k Kernel) String() string { return fmt.Sprintf("%d.%d.%d", k[0], k[1], k[2]) }

// Running returns the running kernel's version.
var Running = sync.OnceValue(func() Kernel {
	var name unix.Utsname
	_ = unix.Uname(&name) // fails only for a bad pointer
	return Parse(unix.ByteSliceToString(name.Release[:]), unix.ByteSliceToString(name.Version[:]))
})

// AtLeast reports whether k is the given version or a later one.
func (k Kernel) AtLeast(major, minor, patch int) bool {
	return slices.Compare(k[:], []int{major, minor, patch}) >= 0
}
