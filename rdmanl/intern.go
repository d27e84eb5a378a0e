package rdmanl

import (
	"slices"

	"github.com/rdmastatd/rdmastatd/internal/memo"
)

// typicalNames sizes the scratch space for one list, which may outgrow it.
const typicalNames = 48

// interned holds the latest distinct name lists. Sharing them spares a string
// for each name of each read.
var interned memo.Cache[[]string]

// intern returns names as strings, in a slice that nobody may modify.
func intern(names [][]byte) []string {
	if len(names) == 0 {
		return nil
	}
	matches := func(list []string) bool {
		return slices.EqualFunc(list, names, func(s string, b []byte) bool { return s == string(b) })
	}
	return interned.Get(matches, func() []string {
		list := make([]string, len(names))
		for i, name := range names {
			list[i] = string(name)
		}
		return list
	})
}
