package counters

import (
	"cmp"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/unwrap"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// An account names the sums that a counter's gains go to.
type account struct {
	QPType rdmanl.QPType `json:"qp_type,omitempty"`
	Owner  Owner         `json:"owner,omitzero"`
}

// A dynamicSum adds up the dynamic counters of either one QP type or one owner.
type dynamicSum struct {
	account
	Values Numbers `json:"values"`
	// LastSeen is when the owner last had a counter.
	LastSeen time.Time `json:"last_seen,omitzero"`
}

// typeSum returns the sum of a QP type, which it begins if there is none.
func (p *portLedger) typeSum(qpType rdmanl.QPType) *dynamicSum {
	i, found := slices.BinarySearchFunc(p.Sums, qpType, func(s *dynamicSum, t rdmanl.QPType) int { return cmp.Compare(s.QPType, t) })
	if !found {
		p.Sums = slices.Insert(p.Sums, i, &dynamicSum{account: account{QPType: qpType}})
	}
	return p.Sums[i]
}

// credit adds a gain to the sum of an account's type, and to that of its owner.
func (p *portLedger) credit(to account, slot int, gain uint64) {
	for _, s := range []*dynamicSum{p.typeSum(to.QPType), p.ownerSum(to.Owner)} {
		if s != nil {
			s.Values.set(slot, unwrap.Add(s.Values.at(slot), gain))
		}
	}
}

func (p *portLedger) sumOfAllTypes(slot int) (sum uint64) {
	for _, s := range p.Sums {
		sum = unwrap.Add(sum, s.Values.at(slot))
	}
	return sum
}

// A pendingWrap is what a counter gained on its way to 2^32, if its value fell
// because it wrapped. A new counter under a reused id looks the same in a dump,
// so the amount is added to the sums only once the port's sum has wrapped too.
type pendingWrap struct {
	account
	Slot   int    `json:"slot"`
	Amount uint32 `json:"amount"`
}

// maxPendingWraps caps a port's pending wraps while a total stays held. Any more are
// dropped, which leaves a sum too low.
const maxPendingWraps = 1024

func (p *portLedger) addPendingWrap(w pendingWrap) {
	if len(p.PendingWraps) < maxPendingWraps {
		p.PendingWraps = append(p.PendingWraps, w)
	}
}

// settleWraps ends the wait of a name's pending wraps, now that its total has taken a
// step. It credits those that the step bears out, and drops the rest.
func (p *portLedger) settleWraps(slot int, step unwrap.Step) {
	for _, w := range p.PendingWraps {
		amount := uint64(w.Amount)
		sumWrapped, gainIsUnexplained := step.Wraps > 0, amount <= step.Unseen
		if w.Slot == slot && sumWrapped && gainIsUnexplained && p.sumOfAllTypes(slot)+amount <= p.Totals[slot].Value {
			step.Wraps, step.Unseen = step.Wraps-1, step.Unseen-amount
			p.credit(w.account, slot, amount)
		}
	}
	p.PendingWraps = slices.DeleteFunc(p.PendingWraps, func(w pendingWrap) bool { return w.Slot == slot })
}

func (p *portLedger) reportSums(out *PortTotals, limits OwnerLimits) {
	for _, s := range p.Sums {
		out.Sums = append(out.Sums, TypeSum{s.QPType, p.named(s, func(string) bool { return true })})
	}
	for _, s := range p.Owners {
		out.Owners = append(out.Owners, OwnerSum{s.Owner, p.named(s, func(name string) bool { return slices.Contains(limits.Names, name) })})
	}
}

// named returns the wanted values of a sum.
func (p *portLedger) named(sum *dynamicSum, wanted func(name string) bool) Values {
	v := Values{make([]string, 0, len(p.Totals)), make(Numbers, 0, len(p.Totals))}
	for slot := range p.Totals {
		if t := &p.Totals[slot]; t.InSums && wanted(t.Name) {
			v.Names, v.Numbers = append(v.Names, t.Name), append(v.Numbers, sum.Values.at(slot))
		}
	}
	return v
}
