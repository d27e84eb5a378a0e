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

// maxPendingWraps caps a port's pending wraps while a total stays held. Any more are
// dropped, which leaves a sum too low.
const maxPendingWraps = 1024

// A liveCounter is a dynamic counter as it was last seen.
type liveCounter struct {
	Identity
	// Orphaned says that its thread has ended. A counter that has a thread again
	// is therefore a new one.
	Orphaned bool `json:"orphaned,omitempty"`
	// Current says that Values are those of the last dump, which they are not for a
	// counter that it left out.
	Current bool    `json:"listed,omitempty"`
	Values  Numbers `json:"values"`

	// bookedTo is the owner whose sum last took its gains.
	bookedTo Owner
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

// livesUnlisted reports whether a counter exists although the first of these dumps has
// no values for it. It is either unreadable, or was skipped because others were
// released meanwhile, which a later dump of the same read shows.
func (c *liveCounter) livesUnlisted(dumps []Dump) bool {
	if dumps[0].find(c.ID) != nil {
		return false
	}
	return slices.Contains(dumps[0].Unreadable, c.ID) || slices.ContainsFunc(dumps[1:], func(later Dump) bool {
		d := later.find(c.ID)
		return d != nil && d.continues(c.Identity)
	})
}

// applyDump takes the first of a read's remaining dumps. It adds what each dynamic
// counter has gained to the bounds of the totals and, unless it has a finding, to its sums.
func (p *portLedger) applyDump(dumps []Dump, findings []validate.Finding, h *Hardware, limits OwnerLimits, now time.Time) error {
	dump, earlier := &dumps[0], make(map[uint32]*liveCounter, len(p.Live))
	live := make([]*liveCounter, 0, len(dump.Counters))
	for _, c := range p.Live {
		if earlier[c.ID] = c; c.livesUnlisted(dumps) {
			live, p.unsaved = append(live, c), p.unsaved || c.Current
			c.Current = false
		}
	}
	unlisted := len(live)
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
		c := live[unlisted+i]
		var to *account
		if !slices.ContainsFunc(findings, func(f validate.Finding) bool { return f.CounterID == d.ID }) {
			c.bookedTo = p.admitOwner(c, h.Mask, limits, now)
			to = &account{QPType: c.QPType, Owner: c.bookedTo}
		}
		failure = cmp.Or(failure, p.applyCounter(c, d, p.slots(d.Names, h.Layout), to))
		c.Current = true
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
		p.ensureTypeSum(to.QPType) // which has series from now on, even if they are 0
	}
	for i, slot := range slots {
		t, value, last := &p.Totals[slot], d.Numbers[i], at(c.Values, slot)
		if t.Kind == wideKind {
			continue
		}
		t.InSums = t.InSums || to != nil
		if value == last {
			continue
		}
		set(&c.Values, slot, value)
		p.unsaved = true
		// Only a gain between two consecutive dumps surely came after the last accepted
		// sample. And the kernel may add a counter with the wrong layout to other names.
		if gainIsCertain := c.Current && !t.justAccepted && to != nil; gainIsCertain && t.Kind == qKind {
			t.Observe(uint32(last), uint32(value))
		}
		if to == nil || value < last && t.Kind == optionalKind {
			continue
		}
		gain := value - last
		if value < last {
			gain = value
			if len(p.PendingWraps) < maxPendingWraps {
				p.PendingWraps = append(p.PendingWraps, pendingWrap{*to, slot, uint32(unwrap.Wrap - last)})
			}
		}
		if err := p.credit(*to, slot, gain); err != nil {
			return err
		}
	}
	return nil
}

// ensureTypeSum returns the sum of a QP type, which it begins if there is none.
func (p *portLedger) ensureTypeSum(qpType rdmanl.QPType) *typeSum {
	i, found := slices.BinarySearchFunc(p.Sums, qpType, func(s *typeSum, t rdmanl.QPType) int { return cmp.Compare(s.QPType, t) })
	if !found {
		p.Sums = slices.Insert(p.Sums, i, &typeSum{QPType: qpType})
	}
	return p.Sums[i]
}

// credit adds a gain to the sum of an account's type, and to that of its owner.
func (p *portLedger) credit(to account, slot int, gain uint64) error {
	byType := &p.ensureTypeSum(to.QPType).Values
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

// settleWraps ends the wait of a name's pending wraps, now that its total has taken a
// step. It credits those that the step bears out, and drops the rest.
func (p *portLedger) settleWraps(slot int, step unwrap.Step) {
	waiting := p.PendingWraps[:0]
	for _, w := range p.PendingWraps {
		if w.Slot != slot {
			waiting = append(waiting, w)
			continue
		}
		p.unsaved = true
		amount := uint64(w.Amount)
		sumWrapped, gainIsUnexplained := step.Wraps > 0, amount <= step.Unseen
		if sumWrapped && gainIsUnexplained && p.dynamicSum(slot)+amount <= p.Totals[slot].Value {
			step.Wraps, step.Unseen = step.Wraps-1, step.Unseen-amount
			_ = p.credit(w.account, slot, amount) // cannot overflow, since it stays below the total
		}
	}
	p.PendingWraps = waiting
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
		if t.InSums && wanted(t.Name) {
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
