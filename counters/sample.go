package counters

import (
	"slices"

	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// A flaw is a reason not to trust a sample's sums. The kernel adds up a port's
// counters one name at a time, and reports neither of these.
type flaw int

const (
	noFlaw flaw = iota
	// counterReleased is what happens at the end of a job. The kernel adds a
	// released counter to its history before it stops counting it as live, so a
	// read at that moment has it twice.
	counterReleased
	// counterMissing follows a failed query. The kernel leaves that counter out of
	// the sum, while a dump still shows its last values.
	counterMissing
)

// canHaveDynamic reports whether a port has dynamic counters, or may have one
// that lives too briefly to show in a dump.
func (h *Hardware) canHaveDynamic(dump *Dump) bool {
	return h.Binding != rdmanl.BindNone || !dump.empty()
}

// lastSample returns the sample that counts, and the dumps on either side of it.
// A port that cannot have dynamic counters has only one dump.
func (h *Hardware) lastSample() (sample Values, before, after *Dump) {
	last := len(h.Samples) - 1
	return h.Samples[last], &h.Dumps[last], &h.Dumps[min(last+1, len(h.Dumps)-1)]
}

// findFlaw checks the last sample against the dumps around it.
func (h *Hardware) findFlaw() flaw {
	sample, before, after := h.lastSample()
	switch {
	case mayHaveReleasedCounter(before, after):
		return counterReleased
	case isBelowCounters(sample, before, h.Layout.Optional):
		return counterMissing
	}
	return noFlaw
}

// mayHaveReleasedCounter reports whether a counter may have been released between two
// dumps. One whose value fell may have wrapped, but it may also be a new counter
// under the old id. One without queue pairs is just being released.
func mayHaveReleasedCounter(before, after *Dump) bool {
	for _, earlier := range before.Counters {
		later := after.find(earlier.ID)
		if later == nil || !later.continues(earlier.Identity) || later.fellSince(earlier.Values) {
			return true
		}
	}
	return slices.ContainsFunc(after.Counters, func(c Dynamic) bool { return c.QPs == 0 }) ||
		slices.ContainsFunc(before.Unreadable, func(id uint32) bool { return !slices.Contains(after.Unreadable, id) })
}

// isBelowCounters reports whether one of a sample's sums is less than its dynamic
// counters held just before. Optional names prove nothing, since they can be reset.
func isBelowCounters(sample Values, before *Dump, optional []string) bool {
	for i, name := range sample.Names {
		var inCounters uint64
		for _, c := range before.Counters {
			value, _ := c.getNear(i, name)
			inCounters += uint64(uint32(value)) // a damaged snapshot could have more than 32 bits
		}
		if sample.Numbers[i] < inCounters && !slices.Contains(optional, name) {
			return true
		}
	}
	return false
}
