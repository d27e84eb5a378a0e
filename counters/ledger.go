package counters

import (
	"fmt"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/memo"
	"github.com/rdmastatd/rdmastatd/validate"
)

// OwnerLimits say which sums by owner a Ledger gives. The zero value gives none.
type OwnerLimits struct {
	// Names are the counters to give for each owner.
	Names []string
	// Max is the number of owners on each port. The rest are [OtherOwner].
	Max int
}

// A Ledger turns the Readings of one registration of a device into Totals. It
// makes no system call and reads no clock. The zero value is ready to use. It
// is not safe for concurrent use.
type Ledger struct {
	Owners OwnerLimits

	ports   map[uint32]*portLedger
	unsaved bool
}

// Apply takes the next Reading, which must not be older than the last.
func (l *Ledger) Apply(r *Reading) Totals {
	totals := Totals{Reading: r, Ports: make([]PortTotals, len(r.Ports)), Holders: l.Owners.capHolders(r.Holders), Results: r.Results}
	for i := range r.Ports {
		t := &totals.Ports[i]
		t.Port, t.virtual = &r.Ports[i], r.Device.Role == Virtual
		if err := l.applyPort(r, t); err != nil {
			t.Counters, t.Sums, t.Owners = Values{}, nil, nil
			failed := Reading{Results: slices.Clone(totals.Results)}
			failed.record(CollectHardware, 0, fmt.Errorf("port %d: %w", t.Number, err))
			totals.Results = failed.Results
		}
	}
	return totals
}

func (l *Ledger) applyPort(r *Reading, t *PortTotals) error {
	h := &t.Hardware
	if len(h.Dumps) == 0 {
		return nil
	}
	last := h.Dumps[len(h.Dumps)-1]
	t.Dynamic.Unreadable = len(last.Unreadable)
	if !r.Device.IsMLX5() {
		t.Dynamic.Unchecked = len(last.Counters)
		if len(h.Samples) > 0 {
			t.Counters = h.Samples[len(h.Samples)-1]
		}
		return nil
	}
	t.Findings = last.findings(r.Device.Name, t.Number, h.Layout)
	t.Dynamic.Mismatched = len(t.Findings)
	t.Dynamic.Valid = len(last.Counters) - len(t.Findings)

	p := l.port(t.Number)
	defer func() { l.unsaved, p.unsaved = l.unsaved || p.unsaved, false }()
	if mismatched := h.Path == SafeAfterMismatch; mismatched != p.Mismatched && h.Path != "" {
		p.Mismatched, p.unsaved = mismatched, true
	}
	for i, dump := range h.Dumps {
		earlier := len(p.Claims)
		if err := p.follow(dump, h, l.Owners, r.Time); err != nil {
			return err
		}
		for j := earlier; j < len(p.Claims); j++ {
			p.Claims[j].Late = i > 0
		}
	}
	p.expireOwners(l.Owners, r.Time)
	if len(h.Samples) == 0 {
		// Also after a failure, when the dumps may hold old values.
		return nil
	}
	if err := p.advance(h, t); err != nil {
		return err
	}
	if err := p.settleClaims(); err != nil {
		return err
	}
	if h.Path != SafeAfterMismatch {
		p.reportSums(t, l.Owners)
	}
	return nil
}

func (l *Ledger) port(number uint32) *portLedger {
	if l.ports[number] == nil {
		if l.ports == nil {
			l.ports = map[uint32]*portLedger{}
		}
		l.ports[number] = &portLedger{}
	}
	return l.ports[number]
}

// A portLedger is what is remembered of one mlx5 port. Its JSON form, and that
// of its fields, is part of the state file's format.
type portLedger struct {
	// Totals has one slot for each name ever seen. Lists of numbers below are in
	// the order of these slots, and may stop short.
	Totals []total `json:"totals"`
	// Live are the dynamic counters of the last dump.
	Live   []*liveCounter `json:"live,omitempty"`
	Sums   []*typeSum     `json:"sums,omitempty"`
	Owners []*ownerSum    `json:"owners,omitempty"`
	Claims []claim        `json:"claims,omitempty"`
	// Moved says that a dynamic counter has counted since the last sample, and
	// so that the firmware answers their queries.
	Moved bool `json:"moved,omitempty"`
	// Released adds up the counters that have gone since the last sample.
	Released   Numbers `json:"released,omitempty"`
	Mismatched bool    `json:"mismatched,omitempty"`

	unsaved bool
	// lists caches the slots of the latest name lists.
	lists memo.Cache[slotList]
}

type slotList struct {
	names []string
	slots []int
}

// slots returns the slot of each name of a list that is in the kernel's order.
func (p *portLedger) slots(names []string, layout validate.Layout) []int {
	return p.lists.Get(func(list slotList) bool { return slices.Equal(list.names, names) },
		func() slotList { return slotList{names, p.assignSlots(names, layout)} }).slots
}

func (p *portLedger) assignSlots(names []string, layout validate.Layout) []int {
	fixed := layout.Fixed(names)
	q := fixed[:catalog.SplitOf(fixed).Q]
	slots := make([]int, len(names))
	for i, name := range names {
		slots[i] = slices.IndexFunc(p.Totals, func(t total) bool { return t.Name == name })
		if slots[i] >= 0 {
			continue
		}
		t := total{Name: name, Kind: wideKind}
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

// reach returns numbers, lengthened to hold a slot.
func reach(numbers Numbers, slot int) Numbers {
	return append(numbers, make(Numbers, max(0, slot+1-len(numbers)))...)
}
