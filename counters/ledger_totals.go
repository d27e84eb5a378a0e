package counters

import (
	"fmt"
	"slices"

	"github.com/rdmastatd/rdmastatd/internal/checked"
)

const (
	// wrap is what a port's sum loses when one of its 32-bit parts wraps.
	wrap = 1 << 32
	// maxGain is the gain between two reads from which a wrap cannot be told
	// from a fall.
	maxGain = 1 << 31
	// saveGain is the gain that may go unsaved. After a kill it counts against
	// maxGain.
	saveGain = 1 << 16
)

// A kind says how a name's values behave.
type kind string

const (
	// qKind names are 32 bits wide in each counter.
	qKind kind = "q"
	// wideKind names are 64 bits wide, and always 0 in dynamic counters.
	wideKind kind = "wide"
	// optionalKind names start from 0 whenever they are switched on.
	optionalKind kind = "optional"
)

// A total follows one name of a port.
type total struct {
	Name string `json:"name"`
	Kind kind   `json:"kind"`
	// Value is the total. It is Raw + Offset unless it is being held.
	Value uint64 `json:"value,omitempty,string"`
	// Raw is the kernel's last sum, and Offset what its wraps have taken.
	Raw    uint64 `json:"raw,omitempty,string"`
	Offset uint64 `json:"offset,omitempty,string"`
	// Rest is the sum less its live dynamic counters, when all were last known.
	Rest uint64 `json:"rest,omitempty,string"`
	// Doubtful is the part of Offset that a dip might have put there.
	Doubtful uint64 `json:"doubtful,omitempty,string"`
	// Dipped says that the sum has lacked a dynamic counter since an earlier read.
	Dipped bool `json:"dipped,omitempty"`
	// Summed says that a valid dynamic counter has filled this name.
	Summed bool `json:"summed,omitempty"`

	saved uint64
	held  bool
	// wraps are those of the last read that no dynamic counter has claimed.
	wraps uint64
}

// A verdict is what one sample says of a total.
type verdict struct {
	value, offset    uint64
	raw              uint64
	dipped, doubtful bool
	given            bool
}

// advance moves the totals on by a Reading's samples. A spike spoils one sample
// upwards and a dip may pass for a wrap, so the lowest verdict stands.
func (p *portLedger) advance(h *Hardware, out *PortTotals) error {
	var scene *scene
	var verdicts []verdict
	first := !slices.ContainsFunc(p.Totals, func(t total) bool { return t.Value > 0 })
	for i := range h.Samples {
		scene = p.sceneOf(h, i)
		if first && out.Shortfall.Names == nil {
			out.Shortfall = scene.shortfall()
		}
		verdicts = append(verdicts, make([]verdict, len(p.Totals)-len(verdicts))...)
		for j, slot := range scene.slots {
			v, err := p.Totals[slot].judge(scene.sample.Numbers[j], slot, scene)
			if err != nil {
				return fmt.Errorf("total of %s: %w", p.Totals[slot].Name, err)
			}
			if earlier := verdicts[slot]; earlier.given && p.Totals[slot].Kind == qKind {
				v.value, v.offset = min(v.value, earlier.value), min(v.offset, earlier.offset)
			}
			verdicts[slot] = v
		}
	}

	out.Counters = Values{Names: scene.sample.Names, Numbers: make(Numbers, len(scene.slots))}
	for j, slot := range scene.slots {
		t := &p.Totals[slot]
		p.unsaved = t.accept(verdicts[slot], slot, scene) || p.unsaved
		out.Counters.Numbers[j] = t.Value
		if t.held {
			out.Held = append(out.Held, t.Name)
		}
	}
	p.Moved, p.Released = false, nil
	return nil
}

func (t *total) judge(raw uint64, slot int, s *scene) (v verdict, err error) {
	v = verdict{raw: raw, offset: t.Offset, given: true}
	switch {
	case t.Kind == optionalKind:
		v.value = raw
		return v, nil
	case t.Kind == wideKind && raw < t.Raw:
		// No glitch touches these, so somebody has cleared it.
		v.offset = t.Value
	case t.Kind == qKind && s.wrappedInDip(t, raw):
		if v.offset, err = checked.Add(v.offset, wrap); err != nil {
			return v, err
		}
	}
	if v.value, err = checked.Add(raw, v.offset); err != nil || t.Kind == wideKind {
		return v, err
	}

	// If the sum is back, what passed for wraps was a dip.
	for doubtful := min(t.Doubtful, v.offset); doubtful >= wrap && v.value >= t.Value && v.value-t.Value >= maxGain; doubtful -= wrap {
		v.offset, v.value = v.offset-wrap, max(v.value-wrap, t.Value)
	}
	if v.value >= t.Value {
		v.dipped = t.Dipped && s.outgrowsDip(t, slot, v.value)
		return v, nil
	}

	fall, gain := t.Value-v.value, uint64(uint32(v.value-t.Value))
	v.value = t.Value
	if gain >= maxGain {
		v.dipped = s.isDipping(t, raw)
		return v, nil
	}
	doubtful := s.couldBeDip(slot, gain)
	if doubtful {
		if v.dipped = s.isDipping(t, raw); v.dipped {
			return v, nil
		}
		if fits, sure := s.fitsDip(t, slot, raw, gain, (fall-1)/wrap+1); fits {
			v.dipped = sure
			return v, nil
		}
	}
	v.value, err = checked.Add(t.Value, gain)
	v.offset, v.doubtful = v.value-raw, doubtful
	return v, err
}

// accept applies a verdict, and reports whether the total must be saved before
// it is published.
func (t *total) accept(v verdict, slot int, s *scene) (unsaved bool) {
	before := *t
	t.Value, t.Raw, t.Offset = v.value, v.raw, v.offset
	t.held = t.Kind == qKind && t.Raw+t.Offset < t.Value
	switch t.Kind {
	case optionalKind:
		return false
	case qKind:
		added := t.Offset - min(before.Offset, t.Offset)
		t.Dipped, t.wraps = v.dipped, added/wrap
		if t.Offset < before.Offset || s.port.Moved {
			t.Doubtful = 0
		}
		if v.doubtful && added > 0 {
			t.Doubtful = added
		}
		if !t.held && !t.Dipped && !s.hidden {
			t.Rest = t.Raw - min(s.liveSum(slot), t.Raw)
		}
	}
	// If the first read after a kill is a glitch, the saved total is what is shown.
	return t.Offset != before.Offset || t.Dipped != before.Dipped || t.Value-t.saved >= saveGain ||
		t.Value != t.saved && s.canGlitch
}
