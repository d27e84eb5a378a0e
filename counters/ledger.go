package counters

import (
	"errors"
	"fmt"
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

	ports map[uint32]*portLedger
}

// Apply takes the next Reading, which must not be older than the last.
func (l *Ledger) Apply(r *Reading) Totals {
	totals := Totals{Reading: r, Ports: make([]PortTotals, len(r.Ports)), Holders: l.Owners.capHolders(r.Holders), Results: r.Results}
	for i := range r.Ports {
		t := &totals.Ports[i]
		t.Port, t.virtual = &r.Ports[i], r.Device.Role == Virtual
		if err := l.applyPort(r, t); err != nil {
			t.Counters, t.Sums, t.Owners = Values{}, nil, nil
			totals.Results = record(slices.Clone(totals.Results), CollectHardware, 0, describePort(t.Number, err))
		}
	}
	return totals
}

func (l *Ledger) applyPort(r *Reading, t *PortTotals) error {
	h := &t.Hardware
	if len(h.Samples) > len(h.Dumps) {
		return errors.New("a sample has no dump before it, so its layout is unchecked")
	} else if len(h.Dumps) == 0 {
		return nil
	}
	last := &h.Dumps[len(h.Dumps)-1]
	t.Dynamic.Unreadable = len(last.Unreadable)
	if !r.Device.IsMLX5() {
		t.Dynamic.Unchecked = len(last.Counters)
		if len(h.Samples) > 0 {
			t.Counters = h.Samples[len(h.Samples)-1]
		}
		return nil
	}
	t.Findings = r.Mismatches(t.Port)
	t.Dynamic.Mismatched = len(t.Findings)
	t.Dynamic.Valid = len(last.Counters) - len(t.Findings)

	p := l.port(t.Number)
	if mismatched := h.Path == SafeAfterMismatch; mismatched != p.Mismatched && h.Path != "" {
		p.Mismatched, p.unsaved = mismatched, true
	}
	return p.apply(r, t, l.Owners)
}

func (l *Ledger) port(number uint32) *portLedger {
	if l.ports[number] == nil {
		if l.ports == nil {
			l.ports = map[uint32]*portLedger{}
		}
		l.ports[number] = &portLedger{Version: ledgerVersion}
	}
	return l.ports[number]
}

// A portLedger is what is remembered of one mlx5 port. Its JSON form, and that
// of its fields, is part of the state file's format.
type portLedger struct {
	// Version is 0 in a state from release 0.1.0.
	Version int `json:"version"`
	// Totals has one entry for each name ever seen. Its index there is the name's
	// slot in all the lists of numbers below, which may stop short.
	Totals []total `json:"totals"`
	// AcceptedAt is the time of the last sample that had no flaw. It is the time for
	// the names that can wrap within seconds, which every sample has.
	AcceptedAt time.Time `json:"accepted_at,omitzero"`
	// Live are the dynamic counters of the last dump.
	Live         []*liveCounter `json:"live,omitempty"`
	Sums         []*typeSum     `json:"sums,omitempty"`
	Owners       []*ownerSum    `json:"owners,omitempty"`
	PendingWraps []pendingWrap  `json:"claims,omitempty"`
	Mismatched   bool           `json:"mismatched,omitempty"`

	unsaved   bool
	slotLists memo.Cache[slotList]
}

// apply goes through a port's dumps and its sample in the order in which they
// were taken. The dumps raise each total's bound, and a sample without a flaw
// gives the new totals. Only the last sample counts, since a Reader takes another
// only if it doubts the one before.
func (p *portLedger) apply(r *Reading, out *PortTotals, limits OwnerLimits) error {
	h := &out.Hardware
	for i := range h.Dumps {
		findings := h.Dumps[i].findings(r.Device.Name, out.Number, h.Layout)
		if err := p.applyDump(h.Dumps[i:], findings, h, limits, r.Time); err != nil {
			return err
		}
		if i == len(h.Samples)-1 {
			if err := p.applySample(h, r.Time, out); err != nil {
				return err
			}
		}
	}
	p.expireOwners(limits, r.Time)
	if len(h.Samples) == 0 {
		return nil
	}
	p.reportTotals(h, out)
	if h.Path != SafeAfterMismatch {
		p.reportSums(out, limits)
	}
	return nil
}

type slotList struct {
	names []string
	slots []int
}

// slots returns the slot of each name of a list that is in the kernel's order.
func (p *portLedger) slots(names []string, layout validate.Layout) []int {
	return p.slotLists.Get(func(list slotList) bool { return slices.Equal(list.names, names) },
		func() slotList { return slotList{names, p.assignSlots(names, layout)} }).slots
}

func (p *portLedger) assignSlots(names []string, layout validate.Layout) []int {
	fixed := layout.Fixed(names)
	q := fixed[:catalog.SplitOf(fixed).Q]
	slots := make([]int, len(names))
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
	return slots
}

// at returns the number in a slot of a list that may stop short.
func at(numbers Numbers, slot int) uint64 {
	if slot < len(numbers) {
		return numbers[slot]
	}
	return 0
}

// set puts a number in a slot, and lengthens the list if it must.
func set(numbers *Numbers, slot int, number uint64) {
	*numbers = append(*numbers, make(Numbers, max(0, slot+1-len(*numbers)))...)
	(*numbers)[slot] = number
}

func (p *portLedger) describe(slot int, err error) error {
	return fmt.Errorf("%s: %w", p.Totals[slot].Name, err)
}
