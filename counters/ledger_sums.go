package counters

import (
	"cmp"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/checked"
	"github.com/rdmastatd/rdmastatd/internal/unwrap"
	"github.com/rdmastatd/rdmastatd/rdmanl"
	"github.com/rdmastatd/rdmastatd/validate"
)

// maxPendingWraps bounds those that wait for a total which stays held.
const maxPendingWraps = 1024

// A liveCounter is a dynamic counter as it was last seen.
type liveCounter struct {
	Identity
	// Orphaned says that its thread has ended. A counter that has a thread again
	// is therefore a new one.
	Orphaned bool `json:"orphaned,omitempty"`
	// Listed says that Values are those of the last dump, which they are not for a
	// counter that was unreadable.
	Listed bool    `json:"listed,omitempty"`
	Values Numbers `json:"values"`
}

type typeSum struct {
	QPType rdmanl.QPType `json:"qp_type"`
	Values Numbers       `json:"values"`
}

// An account names the sums that a counter's gains go to.
type account struct {
	QPType rdmanl.QPType `json:"qp_type,omitempty"`
	Owner  Owner         `json:"owner,omitzero"`
}

// A pendingWrap is what a counter gained on its way to 2^32, if its value fell
// because it wrapped. A new counter under a reused id looks the same in a dump,
// so the amount is added to the sums only once the port's sum has wrapped too.
type pendingWrap struct {
	account
	Slot   int    `json:"slot"`
	Amount uint32 `json:"amount"`
}

// applyDump adds what each dynamic counter has gained to the bounds of the totals
// and, unless it has a finding, to its sums.
func (p *portLedger) applyDump(dump *Dump, findings []validate.Finding, h *Hardware, limits OwnerLimits, now time.Time) error {
	earlier := make(map[uint32]*liveCounter, len(p.Live))
	for _, c := range p.Live {
		earlier[c.ID] = c
	}
	live := make([]*liveCounter, 0, len(dump.Counters))
	for _, id := range dump.Unreadable {
		if c := earlier[id]; c != nil {
			live, p.unsaved = append(live, c), p.unsaved || c.Listed
			c.Listed = false
		}
	}
	unreadable := len(live)
	for _, d := range dump.Counters {
		c := earlier[d.ID]
		if c == nil || !d.continues(c.Identity) || c.Orphaned && d.Thread != 0 {
			c, p.unsaved = &liveCounter{Identity: d.Identity}, true
		}
		c.Orphaned = c.Thread != 0 && d.Thread == 0
		c.Thread, c.Started, c.Owner = cmp.Or(c.Thread, d.Thread), cmp.Or(c.Started, d.Started), cmp.Or(d.Owner, c.Owner)
		live = append(live, c)
	}
	p.Live, p.unsaved = live, p.unsaved || len(live) != len(p.Live)
	p.markRunningOwners(now)

	var failure error
	for i, d := range dump.Counters {
		c := live[unreadable+i]
		var to *account
		if !slices.ContainsFunc(findings, func(f validate.Finding) bool { return f.CounterID == d.ID }) {
			to = &account{QPType: c.QPType, Owner: p.admitOwner(c, h.Mask, limits, now)}
		}
		failure = cmp.Or(failure, p.applyCounter(c, d, p.slots(d.Names, h.Layout), to))
		c.Listed = true
	}
	for i := range p.Totals {
		t := &p.Totals[i]
		t.HadDynamic, t.justAccepted = t.HadDynamic || h.canHaveDynamic(dump), false
	}
	return failure
}

// applyCounter brings one counter up to date. Its gains go to an account, if it
// has one.
func (p *portLedger) applyCounter(c *liveCounter, d Dynamic, slots []int, to *account) error {
	if to != nil {
		p.typeSum(to.QPType) // which has series from now on, even if they are 0
	}
	for i, slot := range slots {
		t, value, last := &p.Totals[slot], d.Numbers[i], at(c.Values, slot)
		if t.Kind == wideKind {
			continue
		}
		if t.Summed = t.Summed || to != nil; value == last {
			continue
		}
		set(&c.Values, slot, value)
		p.unsaved = true
		// Only a gain between two consecutive dumps surely came after the last accepted
		// sample. A counter with the wrong layout may be added to other names.
		if t.Kind == qKind && c.Listed && to != nil && !t.justAccepted {
			t.Observe(uint32(last), uint32(value))
		}
		if to == nil || value < last && t.Kind == optionalKind {
			continue
		}
		gain := value - last
		if value < last {
			gain = value
			if len(p.PendingWraps) < maxPendingWraps {
				p.PendingWraps = append(p.PendingWraps, pendingWrap{*to, slot, uint32(-last)})
			}
		}
		if err := p.credit(*to, slot, gain); err != nil {
			return err
		}
	}
	return nil
}

// typeSum returns the sum of a QP type, which it begins if there is none.
func (p *portLedger) typeSum(qpType rdmanl.QPType) *typeSum {
	i, found := slices.BinarySearchFunc(p.Sums, qpType, func(s *typeSum, t rdmanl.QPType) int { return cmp.Compare(s.QPType, t) })
	if !found {
		p.Sums = slices.Insert(p.Sums, i, &typeSum{QPType: qpType})
	}
	return p.Sums[i]
}

// credit adds a gain to the sum of an account's type, and to that of its owner.
func (p *portLedger) credit(to account, slot int, gain uint64) error {
	byType := &p.typeSum(to.QPType).Values
	sum, err := checked.Add(at(*byType, slot), gain)
	if err != nil {
		return p.describe(slot, err)
	}
	set(byType, slot, sum)
	if o := p.ownerSum(to.Owner); o != nil {
		set(&o.Values, slot, at(o.Values, slot)+gain)
	}
	return nil
}

// dynamicSum adds up a name over all QP types.
func (p *portLedger) dynamicSum(slot int) (sum uint64) {
	for _, s := range p.Sums {
		sum += at(s.Values, slot)
	}
	return sum
}

// settleWraps credits those of a name's pending wraps that the total's step has
// room for, and drops the rest.
func (p *portLedger) settleWraps(slot int, step unwrap.Step) (failure error) {
	p.PendingWraps = slices.DeleteFunc(p.PendingWraps, func(w pendingWrap) bool {
		if w.Slot != slot {
			return false
		}
		if amount := uint64(w.Amount); step.Wraps > 0 && amount <= step.Unseen && p.dynamicSum(slot)+amount <= p.Totals[slot].Value {
			step.Wraps, step.Unseen = step.Wraps-1, step.Unseen-amount
			failure = cmp.Or(failure, p.credit(w.account, slot, amount))
		}
		p.unsaved = true
		return true
	})
	return failure
}

func (p *portLedger) reportSums(out *PortTotals, limits OwnerLimits) {
	if len(p.Sums) == 0 {
		return
	}
	report := p.selection(func(string) bool { return true })
	for _, s := range p.Sums {
		out.Sums = append(out.Sums, TypeSum{s.QPType, report(s.Values)})
	}
	if len(p.Owners) == 0 {
		return
	}
	report = p.selection(func(name string) bool { return slices.Contains(limits.Names, name) })
	for _, o := range p.Owners {
		out.Owners = append(out.Owners, OwnerSum{o.Owner, report(o.Values)})
	}
}

// selection returns a function that copies the wanted names out of a sum.
func (p *portLedger) selection(wanted func(name string) bool) func(sum Numbers) Values {
	names, slots := make([]string, 0, len(p.Totals)), make([]int, 0, len(p.Totals))
	for slot, t := range p.Totals {
		if t.Summed && wanted(t.Name) {
			names, slots = append(names, t.Name), append(slots, slot)
		}
	}
	return func(sum Numbers) Values {
		v := Values{Names: names, Numbers: make(Numbers, len(slots))}
		for i, slot := range slots {
			v.Numbers[i] = at(sum, slot)
		}
		return v
	}
}
