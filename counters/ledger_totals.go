package counters

import (
	"fmt"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/unwrap"
)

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
	// justAccepted is set from an accepted sample until the next dump. What that
	// dump shows to be gained may be in the sample, so it raises no bound.
	justAccepted bool
}

// applySample moves the totals on to a port's last sample. If that has a flaw,
// the totals that dynamic counters add to are held until a later one.
func (p *portLedger) applySample(now time.Time, out *PortTotals) {
	h := &out.Hardware
	sample, before, _ := h.lastSample()
	out.SetAside = h.findFlaw() != noFlaw
	for i, slot := range p.slots(sample.Names, h.Layout) {
		t, sum := &p.Totals[slot], sample.Numbers[i]
		if t.Kind == qKind && sum != t.Sum && !out.SetAside && !p.AcceptedAt.IsZero() {
			out.Gap = now.Sub(p.AcceptedAt)
		}
		if out.SetAside && t.Kind != wideKind {
			t.held = true
		} else if t.held = !p.accept(slot, sum, h); !t.held {
			t.NoValue, t.justAccepted, t.HadDynamic = false, true, h.canHaveDynamic(before)
		}
	}
	if !out.SetAside {
		p.AcceptedAt = now
	}
}

// accept moves one total on to the kernel's sum, and reports whether it could.
func (p *portLedger) accept(slot int, sum uint64, h *Hardware) bool {
	switch t := &p.Totals[slot]; {
	case t.Kind == qKind && !t.NoValue:
		step, ok := t.Accept(sum, t.HadDynamic)
		if ok {
			p.settleWraps(slot, step)
		}
		return ok
	case sum >= t.Sum:
		t.Rebase(sum, t.Offset)
	case t.Kind == wideKind: // somebody has cleared it
		t.Rebase(sum, t.Value)
	case t.mayKeepQueuePairsPart(sum, h):
		// Prometheus would take the fall for a reset, and count that part again.
		t.Rebase(sum, t.Value-sum)
	default: // it starts again, as the kernel's does
		t.Total = unwrap.Total{Value: sum, Sum: sum}
	}
	return true
}

// mayKeepQueuePairsPart guesses what is left of an optional counter whose sum has fallen.
// Switching one off and on resets the default counter's part, but not what queue pairs
// have counted.
func (t *total) mayKeepQueuePairsPart(sum uint64, h *Hardware) bool {
	// Only kernels that have rdma_tx_bytes can count optional names on queue pairs.
	// There, a sum that is still over half of the last has hardly started again from 0.
	canBind := slices.Contains(h.Layout.Optional, "rdma_tx_bytes")
	return t.InSums || canBind && sum > t.Sum/2
}

// reportTotals gives the totals of the last sample's names.
func (p *portLedger) reportTotals(out *PortTotals) error {
	sample, _, _ := out.Hardware.lastSample()
	totals := Values{make([]string, 0, len(sample.Names)), make(Numbers, 0, len(sample.Names))}
	for _, slot := range p.slots(sample.Names, out.Hardware.Layout) {
		t := &p.Totals[slot]
		if t.NoValue {
			continue
		}
		if t.Kind == qKind {
			// The sums come from the dump after the sample, and so can be ahead of it.
			t.RaiseTo(p.sumOfAllTypes(slot))
		}
		if t.Overflowed() {
			return fmt.Errorf("%s overflows 64 bits", t.Name)
		}
		totals.Names, totals.Numbers = append(totals.Names, t.Name), append(totals.Numbers, t.Value)
	}
	out.Counters = totals
	for _, t := range p.Totals {
		if t.held && t.Kind == qKind {
			out.Held = append(out.Held, t.Name)
		}
	}
	return nil
}
