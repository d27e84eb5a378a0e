package counters

import (
	"encoding/json"
	"errors"
	"slices"
)

// ledgerVersion marks the form of a saved port. Release 0.1.0 wrote none.
const ledgerVersion = 2

// Unsaved reports whether the Ledger must be saved before its latest Totals are
// published, for them not to fall or lose a wrap after a kill.
func (l *Ledger) Unsaved() bool { return l.unsaved }

// maxUnsavedGain is the gain that may go unsaved on a port without dynamic
// counters. After a kill it counts against the limit on a gain between two reads.
const maxUnsavedGain = 1 << 16

// canRestartFrom reports whether a saved total would do in place of this one. With
// dynamic counters it must be the same: the first sample after a kill may have a
// flaw, and the saved value is then shown.
func (t total) canRestartFrom(saved total) bool {
	if t.HadDynamic || saved.HadDynamic {
		return t.Total == saved.Total && t.HadDynamic == saved.HadDynamic
	}
	return t.Offset == saved.Offset && t.Value-saved.Value < maxUnsavedGain
}

// equal reports whether a counter is as it was saved. An idle one is, and so causes no write.
func (c *liveCounter) equal(saved liveCounter) bool {
	return c.Identity == saved.Identity && c.Current == saved.Current && c.Orphaned == saved.Orphaned && slices.Equal(c.Values, saved.Values)
}

// Save returns the Ledger's state as one line of JSON, and clears Unsaved.
func (l *Ledger) Save() ([]byte, error) {
	l.markSaved()
	return json.Marshal(l.ports)
}

// Restore replaces the Ledger's state with what Save returned for the same
// registration of the device.
func (l *Ledger) Restore(saved []byte) error {
	var ports map[uint32]*portLedger
	if err := json.Unmarshal(saved, &ports); err != nil {
		return err
	}
	for _, p := range ports {
		if p == nil || slices.Contains(p.Live, nil) || slices.Contains(p.Sums, nil) || slices.Contains(p.Owners, nil) ||
			slices.ContainsFunc(p.PendingWraps, func(c pendingWrap) bool { return c.Slot < 0 || c.Slot >= len(p.Totals) }) {
			return errors.New("a saved port is incomplete")
		}
		if p.Version > ledgerVersion {
			return errors.New("a later release saved it")
		} else if p.Version < ledgerVersion {
			p.migrate()
		}
	}
	l.ports = ports
	l.markSaved()
	return nil
}

// migrate brings a port from release 0.1.0 up to date. That release saved the
// kernel's last sum even if it had not accepted it, and did not say whether the
// port had dynamic counters.
func (p *portLedger) migrate() {
	p.Version = ledgerVersion
	for _, c := range p.Live {
		c.Current = true
	}
	for i := range p.Totals {
		t := &p.Totals[i]
		t.Sum, t.HadDynamic = t.Value-min(t.Offset, t.Value), t.InSums
	}
}

func (l *Ledger) markSaved() {
	l.unsaved = false
	for _, p := range l.ports {
		p.savedTotals, p.savedLive = slices.Clone(p.Totals), make([]liveCounter, len(p.Live))
		for i, c := range p.Live {
			p.savedLive[i] = *c
			p.savedLive[i].Values = slices.Clone(c.Values)
		}
	}
}

// A resumption is what a new Reader needs to know of a port's past.
type resumption struct {
	ids        []uint32
	sums       map[string]uint64
	mismatched bool
}

func (l *Ledger) resumptions() map[uint32]resumption {
	if l == nil {
		return nil
	}
	ports := map[uint32]resumption{}
	for number, p := range l.ports {
		r := resumption{mismatched: p.Mismatched, sums: map[string]uint64{}}
		for _, t := range p.Totals {
			r.sums[t.Name] = t.Sum
		}
		for _, c := range p.Live {
			r.ids = append(r.ids, c.ID)
		}
		ports[number] = r
	}
	return ports
}
