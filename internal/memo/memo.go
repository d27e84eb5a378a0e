// Package memo is a small cache for keys that cannot be map keys.
//
// A host sends the same few lists of counter names in every read, so whatever
// is derived from a list needs to be worked out only once.
package memo

import "sync/atomic"

// size bounds a Cache, in case a driver never sends the same list twice.
const size = 64

// A Cache holds the latest values that were added to it. Each value holds its
// own key. The zero Cache is empty, and it is safe for concurrent use.
type Cache[V any] struct{ values atomic.Pointer[[]V] }

// Get returns the first value that matches, or else adds one from create.
func (c *Cache[V]) Get(matches func(V) bool, create func() V) V {
	var known []V
	if p := c.values.Load(); p != nil {
		known = *p
	}
	for _, v := range known {
		if matches(v) {
			return v
		}
	}
	v := create()
	c.values.Store(new(append([]V{v}, known[:min(len(known), size-1)]...)))
	return v
}
