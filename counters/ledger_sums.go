package counters

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/checked"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// maxClaims bounds those that wait for a total which stays held.
const maxClaims = 256

// A liveCounter is a dynamic counter as it was last seen.
type liveCounter struct {
	Identity
	// Orphaned says that its thread id has vanished, which cannot be undone.
	Orphaned bool    `json:"orphaned,omitempty"`
	Values   Numbers `json:"values"`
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

// A claim is the part of a counter's gain that is real only if it wrapped. A
// new counter under a reused id looks the same, but then the port's sum does
// not wrap, so the claim waits until that has.
type claim struct {
	account
	Slot   int    `json:"slot"`
	Amount uint32 `json:"amount"`
	// Late says that it arose after the first sample of a read, so that the
	// port's wrap may show only in the next.
	Late bool `json:"late,omitempty"`
}

// follow adds what each counter of a dump has gained to its sums.
func (p *portLedger) follow(dump Dump, h *Hardware, limits OwnerLimits, now time.Time) error {
	earlier := make(map[uint32]*liveCounter, len(p.Live))
	for _, c := range p.Live {
		earlier[c.ID] = c
	}
	live := make([]*liveCounter, 0, len(dump.Counters))
	for _, id := range dump.Unreadable {
		if c := earlier[id]; c != nil {
			live = append(live, c)
			delete(earlier, id)
		}
	}
	var failure error
	for _, d := range dump.Counters {
		slots := p.slots(d.Names, h.Layout)
		c := earlier[d.ID]
		if c != nil && p.isSameCounter(c, d, slots) {
			delete(earlier, d.ID)
		} else {
			c, p.unsaved = &liveCounter{Identity: d.Identity}, true
		}
		c.Orphaned = c.Thread != 0 && d.Thread == 0
		c.Thread, c.Started, c.Owner = cmp.Or(c.Thread, d.Thread), cmp.Or(c.Started, d.Started), cmp.Or(c.Owner, d.Owner)
		live = append(live, c)

		var to *account
		if h.Layout.Matches(d.Names) {
			to = &account{QPType: c.QPType, Owner: p.admitOwner(c, h.Mask, limits, now)}
		}
		failure = cmp.Or(failure, p.gain(c, d, slots, to))
	}
	for _, gone := range earlier {
		p.Released, p.unsaved = reach(p.Released, len(gone.Values)-1), true
		for slot, value := range gone.Values {
			p.Released[slot] += uint64(uint32(value))
		}
	}
	p.Live = live
	return failure
}

func (p *portLedger) isSameCounter(c *liveCounter, d Dynamic, slots []int) bool {
	if !d.continues(c.Identity) || c.Orphaned && d.Thread != 0 {
		return false
	}
	for j, slot := range slots {
		if last := at(c.Values, slot); p.Totals[slot].Kind == qKind && d.Numbers[j] < last && uint32(d.Numbers[j]-last) >= maxGain {
			return false
		}
	}
	return true
}

// gain brings a counter up to date and, given an account, credits the difference.
func (p *portLedger) gain(c *liveCounter, d Dynamic, slots []int, to *account) error {
	var sums [2]*Numbers
	if to != nil {
		sums = p.sumsOf(*to)
	}
	for j, slot := range slots {
		t, value, last := &p.Totals[slot], d.Numbers[j], at(c.Values, slot)
		if t.Kind == wideKind {
			continue
		}
		t.Summed = t.Summed || to != nil
		if value == last {
			continue
		}
		c.Values = reach(c.Values, slot)
		c.Values[slot], p.Moved, p.unsaved = value, true, true

		gain := value - last
		switch {
		case value > last:
		case t.Kind == optionalKind:
			gain = 0
		case to != nil:
			gain, p.Claims = value, append(p.Claims, claim{account: *to, Slot: slot, Amount: uint32(-last)})
		}
		if err := p.credit(sums, slot, gain); err != nil {
			return err
		}
	}
	return nil
}

// sumsOf returns the sum of an account's type, which it may begin, and that of
// its owner, if any.
func (p *portLedger) sumsOf(a account) [2]*Numbers {
	i, found := slices.BinarySearchFunc(p.Sums, a.QPType, func(s *typeSum, t rdmanl.QPType) int { return cmp.Compare(s.QPType, t) })
	if !found {
		p.Sums = slices.Insert(p.Sums, i, &typeSum{QPType: a.QPType})
	}
	if o := p.ownerSum(a.Owner); o != nil {
		return [2]*Numbers{&p.Sums[i].Values, &o.Values}
	}
	return [2]*Numbers{&p.Sums[i].Values}
}

func (p *portLedger) credit(sums [2]*Numbers, slot int, gain uint64) error {
	for _, sum := range sums {
		if sum == nil {
			continue
		}
		value, err := checked.Add(at(*sum, slot), gain)
		if err != nil {
			return fmt.Errorf("sum of %s: %w", p.Totals[slot].Name, err)
		}
		*sum = reach(*sum, slot)
		(*sum)[slot], p.unsaved = value, true
	}
	return nil
}

// settleClaims pays the claims that a wrap of the port confirms, and drops
// those that none has.
func (p *portLedger) settleClaims() (failure error) {
	waiting := p.Claims[:0]
	for _, c := range p.Claims {
		t := &p.Totals[c.Slot]
		switch {
		case t.wraps > 0:
			t.wraps--
			failure = cmp.Or(failure, p.credit(p.sumsOf(c.account), c.Slot, uint64(c.Amount)))
		case t.held && len(waiting) < maxClaims || c.Late:
			c.Late = false
			waiting = append(waiting, c)
		default:
			p.unsaved = true
		}
	}
	p.Claims = waiting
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
