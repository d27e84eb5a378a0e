package counters

import (
	"errors"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/memo"
	"github.com/rdmastatd/rdmastatd/validate"
)

// A Ledger turns the Readings of one registration of a device into Totals. It
// makes no system call and reads no clock. The zero value is ready to use. It
// is not safe for concurrent use.
type Ledger struct {
	Owners OwnerLimits

	ports   map[uint32]*portLedger
	unsaved bool
}

// A portLedger is what is remembered of one mlx5 port. Its JSON form, and that
// of its fields, is part of the state file's format.
type portLedger struct {
	// Version is 0 in a state from release 0.1.0.
	Version int `json:"version"`
	// Totals has one entry for each name ever seen. Its index there is the name's
	// slot in all the lists of numbers below.
	Totals []total `json:"totals"`
	// AcceptedAt is the time of the last sample that had no flaw. A poll may leave
	// names out of its sample, but never those that can wrap within seconds.
	AcceptedAt time.Time `json:"accepted_at,omitzero"`
	// Live are the dynamic counters of the last dump.
	Live         []*liveCounter `json:"live,omitempty"`
	Sums         []*dynamicSum  `json:"sums,omitempty"`
	Owners       []*dynamicSum  `json:"owners,omitempty"`
	PendingWraps []pendingWrap  `json:"claims,omitempty"`
	Mismatched   bool           `json:"mismatched,omitempty"`

	savedTotals []total
	savedLive   []liveCounter
	slotLists   memo.Cache[slotList]
}

// Apply takes the next Reading, which must not be older than the last.
func (l *Ledger) Apply(r *Reading) Totals {
	totals := Totals{Reading: r, Ports: make([]PortTotals, len(r.Ports)), Holders: l.Owners.capHolders(r.Holders), Results: r.Results}
	for i := range r.Ports {
		out := &totals.Ports[i]
		*out = newPortTotals(r, &r.Ports[i])
		if err := l.applyPort(r, out); err != nil {
			totals.Results = record(slices.Clone(totals.Results), CollectHardware, 0, describePort(out.Number, err))
		}
	}
	return totals
}

// applyPort goes through a port's dumps and its sample in the order in which they
// were taken. The dumps raise each total's bound, and a sample without a flaw
// gives the new totals. Only the last sample counts, since a Reader takes another
// only if it doubts the one before.
func (l *Ledger) applyPort(r *Reading, out *PortTotals) error {
	h := &out.Hardware
	if len(h.Samples) > len(h.Dumps) {
		return errors.New("a sample has no dump before it, so its layout is unchecked")
	}
	// Only mlx5's counters are known to wrap at 32 bits. Other drivers' pass through.
	if !r.Device.IsMLX5() {
		if len(h.Samples) > 0 {
			out.Counters, _, _ = h.lastSample()
		}
		return nil
	}

	p := l.port(out.Number)
	// A read that only dumps the counters has no Path, and does not end a mismatch.
	if mismatched := h.Path == SafeAfterMismatch; h.Path != "" && mismatched != p.Mismatched {
		p.Mismatched, l.unsaved = mismatched, true
	}
	for i := range h.Dumps {
		p.applyDump(r, out.Port, i, l.Owners)
		l.unsaved = l.unsaved || !slices.EqualFunc(p.Live, p.savedLive, (*liveCounter).equal)
		if i == len(h.Samples)-1 {
			p.applySample(r.Time, out)
		}
	}
	p.expireOwners(l.Owners, r.Time)
	if len(h.Samples) == 0 {
		return nil
	}
	err := p.reportTotals(out)
	if err == nil && !p.Mismatched {
		p.reportSums(out, l.Owners)
	}
	l.unsaved = l.unsaved || !slices.EqualFunc(p.Totals, p.savedTotals, total.canRestartFrom)
	return err
}

func (l *Ledger) port(number uint32) *portLedger {
	if l.ports == nil {
		l.ports = map[uint32]*portLedger{}
	}
	if l.ports[number] == nil {
		l.ports[number] = &portLedger{Version: ledgerVersion}
	}
	return l.ports[number]
}

type slotList struct {
	names []string
	slots []int
}

// slots returns the slot of each name of a list that is in the kernel's order. A
// name that is new gets a total.
func (p *portLedger) slots(names []string, layout validate.Layout) []int {
	return p.slotLists.Get(func(list slotList) bool { return slices.Equal(list.names, names) }, func() slotList {
		fixed := layout.Fixed(names)
		q, slots := fixed[:catalog.SplitOf(fixed).Q], make([]int, len(names))
		for i, name := range names {
			if slots[i] = slices.IndexFunc(p.Totals, func(t total) bool { return t.Name == name }); slots[i] >= 0 {
				continue
			}
			t := total{Name: name, Kind: wideKind, NoValue: true}
			if slices.Contains(layout.Optional, name) {
				t.Kind = optionalKind
			} else if slices.Contains(q, name) {
				t.Kind = qKind
			}
			slots[i], p.Totals = len(p.Totals), append(p.Totals, t)
		}
		return slotList{names, slots}
	}).slots
}
