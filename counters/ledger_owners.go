package counters

import (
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
// its final errors are scraped.
const OwnerLinger = 5 * time.Minute

type ownerSum struct {
	Owner    Owner     `json:"owner"`
	Values   Numbers   `json:"values"`
	LastSeen time.Time `json:"last_seen"`
}

func (p *portLedger) ownerSum(o Owner) *ownerSum {
	if i := slices.IndexFunc(p.Owners, func(s *ownerSum) bool { return s.Owner == o }); i >= 0 {
		return p.Owners[i]
	}
	return nil
}

// admitOwner returns the owner whose sum takes a counter's gains, if any. An
// owner that lingers keeps its place, so short jobs cannot churn the series.
func (p *portLedger) admitOwner(c *liveCounter, mask rdmanl.Mask, limits OwnerLimits, now time.Time) Owner {
	o := c.Owner
	o.UID = ""
	if limits.Max == 0 || o == (Owner{}) && mask&rdmanl.ByPID == 0 {
		return Owner{}
	}
	if o == (Owner{}) {
		o = UnknownOwner
	}
	sum := p.ownerSum(o)
	if sum == nil {
		named := len(p.Owners)
		other := p.ownerSum(OtherOwner)
		if other != nil {
			named--
		}
		if named >= limits.Max {
			o, sum = OtherOwner, other
		}
	}
	if sum == nil {
		sum = &ownerSum{Owner: o}
		p.Owners, p.unsaved = append(p.Owners, sum), true
	}
	sum.LastSeen = now
	return o
}

func (p *portLedger) expireOwners(limits OwnerLimits, now time.Time) {
	if limits.Max == 0 {
		p.Owners = nil
		return
	}
	for _, c := range p.Live {
		// An unreadable counter is not released.
		if sum := p.ownerSum(Owner{Kind: c.Owner.Kind, Name: c.Owner.Name}); sum != nil {
			sum.LastSeen = now
		}
	}
	p.Owners = slices.DeleteFunc(p.Owners, func(s *ownerSum) bool { return now.Sub(s.LastSeen) > OwnerLinger })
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
