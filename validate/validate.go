package validate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
)

// KernelFix names the cure for a short dynamic counter.
const KernelFix = "Run a kernel with commit ec16b6bbdab1 (Linux 5.4.29, 5.5.14, 5.6 or later), or MLNX_OFED 4.9-0.1.7.0, 5.0-2.1.8.0 or later."

// A Layout is the names of a port's default counter.
type Layout struct {
	// Names are those that are not optional, in the kernel's order.
	Names []string `json:"names"`
	// Optional are all that can be switched on, whether they are or not.
	Optional []string `json:"optional,omitempty"`
	// Unordered marks Names that come from a directory listing, sorted by
	// [catalog.SortByPart]. They are compared as a set.
	Unordered bool `json:"unordered,omitempty"`
}

// A Counter is the layout of one dynamic counter.
type Counter struct {
	ID    uint32
	Names []string
}

// A Finding describes a dynamic counter whose layout is not the default's.
// Neither its lengths nor its lists count optional names.
type Finding struct {
	Device        string        `json:"device"`
	Port          uint32        `json:"port"`
	CounterID     uint32        `json:"counter_id"`
	Length        int           `json:"length"`
	DefaultLength int           `json:"default_length"`
	Split         catalog.Split `json:"default_split"`
	Missing       []string      `json:"missing,omitempty"`
	Extra         []string      `json:"extra,omitempty"`
	// OutOfOrder are the shared names that stand in another place among them.
	OutOfOrder []string `json:"out_of_order,omitempty"`
}

func (f Finding) String() string {
	s := fmt.Sprintf("%s/%d: dynamic counter %d has %d names, the default has %d (%v)",
		f.Device, f.Port, f.CounterID, f.Length, f.DefaultLength, f.Split)
	list := func(kind string, names []string) {
		if len(names) > 0 {
			s += "; " + kind + ": " + strings.Join(names, ", ")
		}
	}
	list("missing", f.Missing)
	list("extra", f.Extra)
	list("out of order", f.OutOfOrder)
	return s
}

// Matches reports whether a dynamic counter with these names is valid.
func (l Layout) Matches(names []string) bool {
	if slices.Equal(l.Names, names) {
		return true
	}
	fixed := l.Fixed(names)
	if l.Unordered {
		return len(fixed) == len(l.Names) && len(without(l.Names, fixed)) == 0
	}
	return slices.Equal(l.Names, fixed)
}

// Fixed returns a copy of names without the optional ones.
func (l Layout) Fixed(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(l.Optional, name) })
}

// Port returns a finding for each of a port's dynamic counters that does not
// match its layout.
func Port(device string, port uint32, layout Layout, counters []Counter) []Finding {
	var findings []Finding
	for _, counter := range counters {
		if layout.Matches(counter.Names) {
			continue
		}
		fixed := layout.Fixed(counter.Names)
		f := Finding{
			Device: device, Port: port, CounterID: counter.ID,
			Length: len(fixed), DefaultLength: len(layout.Names), Split: catalog.SplitOf(layout.Names),
			Missing: without(layout.Names, fixed), Extra: without(fixed, layout.Names),
		}
		if !layout.Unordered {
			want, got := without(layout.Names, f.Missing), without(fixed, f.Extra)
			for i, name := range got {
				if name != want[i] {
					f.OutOfOrder = append(f.OutOfOrder, name)
				}
			}
		}
		findings = append(findings, f)
	}
	return findings
}

// without returns names less one occurrence of each of others.
func without(names, others []string) []string {
	others = slices.Clone(others)
	var rest []string
	for _, name := range names {
		if i := slices.Index(others, name); i >= 0 {
			others = slices.Delete(others, i, i+1)
		} else {
			rest = append(rest, name)
		}
	}
	return rest
}
