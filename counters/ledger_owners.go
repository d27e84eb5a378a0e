package counters

import (
	"cmp"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// OwnerLimits say which sums by owner a Ledger gives. The zero value gives none.
type OwnerLimits struct {
	// Names are the counters to give for each owner.
	Names []string
	// Max is the number of owners on each port. The rest are [OtherOwner].
	Max int
}

// OwnerLinger is how long an owner's sums outlive its last counter, so that
// its final errors are scraped. They go sooner if a running owner needs the place.
const OwnerLinger = 5 * time.Minute

func (p *portLedger) ownerSum(o Owner) *dynamicSum {
	if i := slices.IndexFunc(p.Owners, func(s *dynamicSum) bool { return s.Owner == o }); i >= 0 {
		return p.Owners[i]
	}
	return nil
}

// sumOwner returns a counter's owner as the sums name it, which is without a UID.
func (c *liveCounter) sumOwner() Owner {
	return cmp.Or(Owner{Kind: c.Owner.Kind, Name: c.Owner.Name}, UnknownOwner)
}

// markRunningOwners sets LastSeen for each owner that has a counter, even an
// unreadable one. An owner with any other LastSeen has finished.
func (p *portLedger) markRunningOwners(now time.Time) {
	for _, c := range p.Live {
		if sum := p.ownerSum(c.sumOwner()); sum != nil {
			sum.LastSeen = now
		}
	}
}

// admitOwner returns the owner whose sum takes a counter's gains, if any. It must
// follow markRunningOwners.
func (p *portLedger) admitOwner(c *liveCounter, mask rdmanl.Mask, limits OwnerLimits, now time.Time) Owner {
	if limits.Max == 0 || c.Owner == (Owner{}) && mask&rdmanl.ByPID == 0 {
		return Owner{}
	}
	o := c.sumOwner()
	if p.ownerSum(o) == nil && !p.makeRoom(limits.Max, now) {
		o = OtherOwner
	}
	if p.ownerSum(o) == nil {
		p.Owners = append(p.Owners, &dynamicSum{account: account{Owner: o}})
	}
	p.ownerSum(o).LastSeen = now
	return o
}

// makeRoom reports whether there is a place for one more owner. If all are taken,
// it frees that of the owner that finished first, whose final errors are the most
// likely to have been scraped.
func (p *portLedger) makeRoom(places int, now time.Time) bool {
	first := -1
	for i, s := range p.Owners {
		if s.Owner == OtherOwner {
			continue
		}
		places--
		if !s.LastSeen.Equal(now) && (first < 0 || s.LastSeen.Before(p.Owners[first].LastSeen)) {
			first = i
		}
	}
	if places <= 0 && first >= 0 {
		p.Owners = slices.Delete(p.Owners, first, first+1)
		return true
	}
	return places > 0
}

// expireOwners removes the owners that finished long ago, or all if none is wanted.
func (p *portLedger) expireOwners(limits OwnerLimits, now time.Time) {
	p.Owners = slices.DeleteFunc(p.Owners, func(s *dynamicSum) bool { return limits.Max == 0 || now.Sub(s.LastSeen) > OwnerLinger })
}

func (l OwnerLimits) capHolders(holders []Owner) []Owner {
	if len(holders) <= l.Max {
		return holders
	}
	if l.Max == 0 {
		return nil
	}
	return append(slices.Clip(holders[:l.Max]), OtherOwner)
}
