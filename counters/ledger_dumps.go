package counters

import (
	"cmp"
	"slices"

	"github.com/rdmastatd/rdmastatd/internal/unwrap"
	"github.com/rdmastatd/rdmastatd/validate"
)

// A liveCounter is a dynamic counter as it was last seen.
type liveCounter struct {
	Identity
	// Orphaned says that it has no thread, or that its thread has ended. A counter
	// with the same id that has a thread is therefore a new one.
	Orphaned bool `json:"orphaned,omitempty"`
	// Current says that Values are those of the last dump. It is false if that dump
	// left the counter out, or showed it with the wrong layout.
	Current bool    `json:"listed,omitempty"`
	Values  Numbers `json:"values"`
}

// applyDump takes one of a port's dumps. It adds what each dynamic counter has gained to
// the bounds of the totals, and to its sums.
func (p *portLedger) applyDump(r *Reading, port *Port, index int, limits OwnerLimits) {
	h := &port.Hardware
	dump := &h.Dumps[index]
	p.followCounters(h.Dumps[index:])
	p.markRunningOwners(r.Time)
	findings := dump.findings(r.Device.Name, port.Number, h.Layout)
	for i, d := range dump.Counters {
		c := p.Live[i]
		// The kernel may add a counter with the wrong layout to other names.
		valid := !slices.ContainsFunc(findings, func(f validate.Finding) bool { return f.CounterID == d.ID })
		if valid {
			to := account{c.QPType, p.admitOwner(c, h.Mask, limits, r.Time)}
			p.applyCounter(c, d.Numbers, p.slots(d.Names, h.Layout), to)
		}
		c.Current = valid
	}
	for i := range p.Totals {
		t := &p.Totals[i]
		t.HadDynamic, t.justAccepted = t.HadDynamic || h.canHaveDynamic(dump), false
	}
}

// followCounters brings Live up to the first of a read's remaining dumps. It then has that
// dump's counters in their order, and after them those that exist although it lacks them.
func (p *portLedger) followCounters(dumps []Dump) {
	earlier := make(map[uint32]*liveCounter, len(p.Live))
	for _, c := range p.Live {
		earlier[c.ID] = c
	}
	live := make([]*liveCounter, 0, len(dumps[0].Counters))
	for _, d := range dumps[0].Counters {
		c := earlier[d.ID]
		if c == nil || !d.continues(c.Identity) || c.Orphaned && d.Thread != 0 {
			c = &liveCounter{Identity: d.Identity}
		}
		c.Orphaned = d.Thread == 0
		c.Thread, c.Started, c.Owner = cmp.Or(c.Thread, d.Thread), cmp.Or(c.Started, d.Started), cmp.Or(d.Owner, c.Owner)
		live = append(live, c)
	}
	for _, c := range p.Live {
		// A dump can skip a counter while others are released, which a later one shows.
		isListed := func(dump Dump) bool { return dump.find(c.ID) != nil }
		if !isListed(dumps[0]) && (slices.Contains(dumps[0].Unreadable, c.ID) || slices.ContainsFunc(dumps[1:], isListed)) {
			c.Current, live = false, append(live, c)
		}
	}
	p.Live = live
}

// applyCounter takes the new values of a valid counter.
func (p *portLedger) applyCounter(c *liveCounter, values Numbers, slots []int, to account) {
	p.typeSum(to.QPType) // which has series from now on, even if they are 0
	for i, slot := range slots {
		t, value, last := &p.Totals[slot], values[i], c.Values.at(slot)
		t.InSums = t.Kind != wideKind
		if value == last {
			continue
		}
		c.Values.set(slot, value)
		if value > last {
			p.credit(to, slot, value-last)
		}
		if t.Kind != qKind { // only q names wrap
			continue
		}
		if value < last {
			p.credit(to, slot, value)
			p.addPendingWrap(pendingWrap{to, slot, uint32(unwrap.Wrap - last)})
		}
		// Only a gain between two consecutive dumps surely came after the last accepted sample.
		if c.Current && !t.justAccepted {
			t.Observe(uint32(last), uint32(value))
		}
	}
}
