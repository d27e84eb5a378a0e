package rdmanl

import (
	"slices"
	"sync/atomic"
)

const (
	// typicalNames sizes the scratch space for one list, which may outgrow it.
	typicalNames = 48
	maxInterned  = 32
)

// interned holds the latest distinct name lists. A host sends the same few in
// every reply, so sharing them spares a string for each name of each read.
var interned atomic.Pointer[[][]string]

// intern returns names as strings, in a slice that nobody may modify.
func intern(names [][]byte) []string {
	if len(names) == 0 {
		return nil
	}
	var known [][]string
	if p := interned.Load(); p != nil {
		known = *p
	}
	for _, list := range known {
		if slices.EqualFunc(list, names, func(s string, b []byte) bool { return s == string(b) }) {
			return list
		}
	}
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = string(name)
	}
	latest := append([][]string{list}, known[:min(len(known), maxInterned-1)]...)
	interned.Store(&latest)
	return list
}
