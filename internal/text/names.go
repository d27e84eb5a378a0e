package text

import (
	"slices"

	"github.com/rdmastatd/rdmastatd/internal/memo"
)

type nameList struct{ kernel, escaped []string }

var nameLists memo.Cache[nameList]

// EscapeNames is Escape for a list of names that the kernel sends again and
// again. A repeated name gets a prime, so that all are distinct. Neither list
// may be modified afterwards.
func EscapeNames(kernel []string) []string {
	if len(kernel) == 0 {
		return nil
	}
	return nameLists.Get(func(l nameList) bool { return slices.Equal(l.kernel, kernel) }, func() nameList {
		escaped := make([]string, len(kernel))
		for i, name := range kernel {
			name = Escape(name)
			for slices.Contains(escaped[:i], name) {
				name += "'"
			}
			escaped[i] = name
		}
		return nameList{kernel, escaped}
	}).escaped
}
