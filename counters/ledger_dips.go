package counters

import (
	"slices"

	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// fitTolerance says how closely a fall must match the value of a dynamic
// counter to be its dip: within this fraction of the gain that a wrap implies.
const fitTolerance = 128

// A scene is one sample with the dynamic counters around it: the evidence that
// tells a wrap from a dip. In a dip the kernel leaves out a counter whose
// query failed, and the dump shows that counter's last values.
type scene struct {
	port          *portLedger
	sample        Values
	slots         []int
	before, after Dump
	// canGlitch says that the port has dynamic counters or may get some, and
	// hidden that its sum may hold some that no dump shows.
	canGlitch, hidden bool

	// The rest is gathered from all names at the first fall: that one fell as no
	// wrap could, is below its own dynamic counters, or is back from a dip.
	gathered, fell, belowDumps, recovered bool
}

func (p *portLedger) sceneOf(h *Hardware, sample int) *scene {
	s := &scene{port: p, sample: h.Samples[sample], slots: p.slots(h.Samples[sample].Names, h.Layout)}
	s.before, s.after = h.around(sample)
	s.canGlitch = h.Binding != rdmanl.BindNone || !s.after.empty()
	s.hidden = len(s.before.Unreadable)+len(s.after.Unreadable) > 0 || h.Layout.Unordered && h.Binding != rdmanl.BindNone
	return s
}

// liveSum adds up a name over the live counters. Each is 32 bits wide.
func (s *scene) liveSum(slot int) (sum uint64) {
	for _, c := range s.port.Live {
		sum += uint64(uint32(at(c.Values, slot)))
	}
	return sum
}

// bounds returns the least that the sample must hold of a name's dynamic
// counters if none was left out, and the most that it can hold.
func (s *scene) bounds(name string) (least, most uint64) {
	var sumAfter uint64
	for _, c := range s.after.Counters {
		value, _ := c.Get(name)
		sumAfter += uint64(uint32(value))
	}
	for _, c := range s.before.Counters {
		value, _ := c.Get(name)
		most += uint64(uint32(value))
		if i := slices.IndexFunc(s.after.Counters, func(later Dynamic) bool { return later.continues(c.Identity) }); i >= 0 {
			if later, _ := s.after.Counters[i].Get(name); later >= value {
				least += uint64(uint32(value))
			}
		}
	}
	return least, max(most, sumAfter)
}

// couldBeDip reports whether the dynamic counters hold enough of a name to
// account for one of the wraps that a gain implies.
func (s *scene) couldBeDip(slot int, gain uint64) bool {
	_, most := s.bounds(s.port.Totals[slot].Name)
	return s.hidden || most+gain >= wrap
}

// isDipping reports whether the sample as a whole lacks a dynamic counter, or
// a dip of this total goes on with no sign that it has ended.
func (s *scene) isDipping(t *total, raw uint64) bool {
	s.gather()
	// Counters that are known to hold this name would have raised it by coming back.
	ended := s.port.Moved || s.recovered && (raw != t.Raw || s.hidden)
	return s.fell || s.belowDumps || t.Dipped && !ended
}

// wrappedInDip reports whether a sum that already lacked its dynamic counters
// has fallen again, as by a wrap of what is left.
func (s *scene) wrappedInDip(t *total, raw uint64) bool {
	if !t.Dipped || raw >= t.Raw || uint32(raw-t.Raw) >= maxGain {
		return false
	}
	s.gather()
	return !s.fell
}

// outgrowsDip reports whether a dipped sum has reached its total by the default
// counter's gains alone: it rose by less than any counter would have brought
// back. That matters only for a dip that is deep enough to hide a wrap.
func (s *scene) outgrowsDip(t *total, slot int, value uint64) bool {
	if s.hidden || s.port.Moved || s.port.Released != nil || s.liveSum(slot) < maxGain {
		return false
	}
	rise := value - min(t.Raw+t.Offset, value)
	return !slices.ContainsFunc(s.port.Live, func(c *liveCounter) bool {
		holds := uint64(uint32(at(c.Values, slot)))
		return holds > 0 && holds <= rise
	})
}

// shortfall returns what the dynamic counters hold, if the sample is seen to
// lack some. It serves where there is no earlier total to hold on to.
func (s *scene) shortfall() (most Values) {
	for _, slot := range s.slots {
		if t, sum := &s.port.Totals[slot], s.liveSum(slot); t.Kind == qKind && sum > 0 {
			most.add(t.Name, sum)
		}
	}
	if most.Names != nil {
		s.gather()
	}
	if !s.belowDumps {
		return Values{}
	}
	return most
}

func (s *scene) gather() {
	if s.gathered {
		return
	}
	s.gathered = true
	for j, slot := range s.slots {
		t, raw := &s.port.Totals[slot], s.sample.Numbers[j]
		if t.Kind != qKind {
			continue
		}
		least, most := s.bounds(t.Name)
		fellFrom := func(earlier uint64) bool { return raw < earlier && uint32(raw-earlier) >= maxGain }
		s.fell = s.fell || fellFrom(t.Raw) && fellFrom(t.Value-min(t.Offset, t.Value))
		s.belowDumps = s.belowDumps || raw < least
		// A release raises the sum too, even during a dip.
		if floor := t.Raw + at(s.port.Released, slot); t.Dipped && raw > floor {
			s.recovered = s.recovered || raw-floor >= maxGain || raw-floor == most && !s.hidden || raw+t.Offset == t.Value
		}
	}
}

// fitsDip reports whether a name fell by about what all its dynamic counters
// hold, or one of them, while none of them was seen to wrap. Unless the fit is
// sure, the next read must find it again.
func (s *scene) fitsDip(t *total, slot int, raw, gain, wraps uint64) (fits, sure bool) {
	if slices.ContainsFunc(s.port.Claims, func(c claim) bool { return c.Slot == slot }) {
		return false, false
	}
	near := func(a, b uint64) bool { return a == b || !s.port.Moved && max(a, b)-min(a, b) <= gain/fitTolerance }
	nearRest := raw >= t.Rest && near(raw, t.Rest)
	if s.hidden {
		// A busy counter wraps often, and so at times to a near match. It does not stay there.
		return raw == t.Rest || nearRest && !s.holdsHidden(), raw == t.Rest || raw == t.Raw
	}
	if wraps > 1 && !s.port.Moved && s.port.Released == nil {
		return true, true // only the default counter can have wrapped
	}
	return nearRest && !slices.ContainsFunc(s.port.Live, s.holds) ||
		slices.ContainsFunc(s.port.Live, func(c *liveCounter) bool {
			return near(uint64(uint32(at(c.Values, slot)))+gain, wrap) && !s.holds(c)
		}), true
}

// holds reports whether the sample is seen to include a counter.
func (s *scene) holds(c *liveCounter) bool {
	return s.standsStill(func(slot int, _ uint64) bool { return at(c.Values, slot) > 0 })
}

// holdsHidden is holds for the counters that no dump shows, which are taken to
// have whatever the rest does not account for.
func (s *scene) holdsHidden() bool {
	return s.standsStill(func(slot int, raw uint64) bool { return raw > s.port.Totals[slot].Rest+s.liveSum(slot) })
}

// standsStill reports whether a name in which a counter has counted is just
// where it was. Without that counter it would have fallen.
func (s *scene) standsStill(hasCounted func(slot int, raw uint64) bool) bool {
	for j, slot := range s.slots {
		if t, raw := &s.port.Totals[slot], s.sample.Numbers[j]; t.Kind == qKind && raw+t.Offset == t.Value && hasCounted(slot, raw) {
			return true
		}
	}
	return false
}
