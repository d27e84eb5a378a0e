package counters

import (
	"slices"

	"github.com/rdmastatd/rdmastatd/internal/text"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

const maxCachedLists = 16

// A nameCache turns the kernel's name lists into a Reading's, once each.
type nameCache []struct{ kernel, escaped []string }

func (c *nameCache) escape(kernel []string) []string {
	if len(kernel) == 0 {
		return nil
	}
	for _, list := range *c {
		if slices.Equal(list.kernel, kernel) {
			return list.escaped
		}
	}
	escaped := make([]string, len(kernel))
	for i, name := range kernel {
		name = text.Escape(name)
		for slices.Contains(escaped[:i], name) {
			name += "'"
		}
		escaped[i] = name
	}
	if slices.Equal(escaped, kernel) {
		escaped = kernel
	}
	*c = append((*c)[max(0, len(*c)-maxCachedLists+1):], struct{ kernel, escaped []string }{kernel, escaped})
	return escaped
}

func (c *nameCache) values(kernel rdmanl.Counters) Values {
	return Values{Names: c.escape(kernel.Names), Numbers: kernel.Values}
}
