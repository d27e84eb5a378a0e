package counters

import (
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/unwrap"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// maxUnsavedGain is the gain that may go unsaved on a port without dynamic
// counters. After a kill it counts against the limit on a gain between two reads.
const maxUnsavedGain = 1 << 16

// A kind says how a name's values behave.
type kind string

const (
	// qKind names are mlx5's queue counters, which dynamic counters count too. They
	// are 32 bits wide in each counter.
	qKind kind = "q"
	// wideKind names are 64 bits wide, and always 0 in dynamic counters.
	wideKind kind = "wide"
	// optionalKind names are 64 bits wide, and are reset by switching them off.
	optionalKind kind = "optional"
)

// A total follows one name of a port.
type total struct {
	Name string `json:"name"`
	Kind kind   `json:"kind"`
	unwrap.Total
	// NoValue says that no sample has been accepted yet.
	NoValue bool `json:"unread,omitempty"`
	// HadDynamic says that the port has had dynamic counters, or could have had,
	// at the last accepted sample or since.
	HadDynamic bool `json:"had_dynamic,omitempty"`
	// InSums says that a valid dynamic counter has this name, so the sums by type
	// and owner have it too.
	InSums bool `json:"summed,omitempty"`

	// held says that the last sample of this name was not accepted.
	held bool
	// justAccepted is set from an accepted sample until the dump after it. What
	// that dump shows to be gained may be in the sample, so it raises no bound.
	justAccepted bool
	// savedValue is the Value in the state file.
	savedValue uint64
}

// canHaveDynamic reports whether a port has dynamic counters, or may have one
// that lives too briefly to show in a dump.
func (h *Hardware) canHaveDynamic(dump *Dump) bool {
	return h.Binding != rdmanl.BindNone || !dump.empty()
}

// applySample moves the totals on to a port's last sample. If that has a flaw,
// the totals that dynamic counters add to are held until a later one.
func (p *portLedger) applySample(h *Hardware, now time.Time, out *PortTotals) error {
	sample, before, after := h.lastSample()
	flawed, changed := h.findFlaw() != noFlaw, false
	hasDumpAfter := len(h.Dumps) > len(h.Samples)
	for i, slot := range p.slots(sample.Names, h.Layout) {
		t, sum := &p.Totals[slot], sample.Numbers[i]
		earlier := *t
		var err error
		t.held = flawed && t.Kind != wideKind
		switch {
		case t.held:
		case t.NoValue:
			t.NoValue, err = false, t.Rebase(sum, 0)
		case t.Kind == qKind:
			err = p.acceptQ(slot, sum)
			changed = changed || sum != earlier.Sum
		case sum >= t.Sum:
			err = t.Rebase(sum, t.Offset)
		case t.Kind == wideKind: // somebody has cleared it
			err = t.Rebase(sum, t.Value)
		default:
			err = t.acceptResetOptional(sum, h)
		}
		if err != nil {
			return p.describe(slot, err)
		}
		if !t.held {
			t.HadDynamic, t.justAccepted = h.canHaveDynamic(before) || h.canHaveDynamic(after), hasDumpAfter
		}
		p.unsaved = p.unsaved || t.mustSaveSum(earlier)
	}
	out.SetAside = flawed
	if !flawed {
		if changed && !p.AcceptedAt.IsZero() {
			out.Gap = now.Sub(p.AcceptedAt)
		}
		p.AcceptedAt = now
	}
	return nil
}

func (p *portLedger) acceptQ(slot int, sum uint64) error {
	t := &p.Totals[slot]
	step, accepted, err := t.Accept(sum, t.HadDynamic)
	t.held = !accepted
	if accepted {
		p.settleWraps(slot, step)
	}
	return err
}

// mustSaveSum reports whether a sample has changed what a restart needs: a wrap, the
// first value, or a sum that the bound of the dynamic counters is measured from.
func (t *total) mustSaveSum(earlier total) bool {
	return t.Offset != earlier.Offset || t.NoValue != earlier.NoValue || t.HadDynamic && t.Sum != earlier.Sum
}

// mustSaveValue reports whether the saved value is too far behind. If the first sample
// after a kill has a flaw, that value is shown, and it must not be lower than the last.
func (t *total) mustSaveValue() bool {
	return t.Value < t.savedValue || t.Value > t.savedValue && (t.HadDynamic || t.Value-t.savedValue >= maxUnsavedGain)
}

// acceptResetOptional takes the lower sum of an optional counter that was switched
// off and on again.
//
// That resets the default counter's part alone. If what remains may be the part
// of queue pairs, Prometheus would count all of it again, so the total goes on
// from where it was. Otherwise it starts again, as the kernel's does.
func (t *total) acceptResetOptional(sum uint64, h *Hardware) error {
	// The kernels that can bind optional counters to queue pairs have this one. A
	// counter that starts again from 0 is seldom half way back by the next read, so
	// on those kernels a sum that high is taken for the part of queue pairs.
	canBind := slices.Contains(h.Layout.Optional, "rdma_tx_bytes")
	if t.InSums || canBind && sum > t.Sum/2 {
		return t.Rebase(sum, t.Value-sum)
	}
	t.Total = unwrap.Total{Value: sum, Sum: sum}
	return nil
}

// reportTotals gives the totals of the last sample's names.
func (p *portLedger) reportTotals(h *Hardware, out *PortTotals) {
	sample, _, _ := h.lastSample()
	out.Counters = Values{Names: sample.Names, Numbers: make(Numbers, 0, len(sample.Names))}
	for _, slot := range p.slots(sample.Names, h.Layout) {
		t := &p.Totals[slot]
		if t.NoValue {
			out.Counters.Names = slices.DeleteFunc(slices.Clone(out.Counters.Names), func(name string) bool { return name == t.Name })
			continue
		}
		if t.Kind == qKind {
			// The sums come from the dump after the sample, and so can be ahead of it.
			// A total is never below its own part.
			t.Advance()
			t.Value = max(t.Value, p.dynamicSum(slot))
		}
		out.Counters.Numbers = append(out.Counters.Numbers, t.Value)
		p.unsaved = p.unsaved || t.mustSaveValue()
	}
	for _, t := range p.Totals {
		if t.held && t.Kind == qKind {
			out.Held = append(out.Held, t.Name)
		}
	}
}
