package health

import (
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// A trail follows one device from its Reading in a baseline through later ones.
type trail struct {
	ledger counters.Ledger
	first  []counters.PortTotals
	// wasActive has the ports that were ever seen active, and fellTo the other
	// state that each was last seen in since.
	wasActive map[uint32]bool
	fellTo    map[uint32]rdmanl.PortState
}

func newTrail(then *counters.Reading) *trail {
	t := &trail{wasActive: map[uint32]bool{}, fellTo: map[uint32]rdmanl.PortState{}}
	t.first = t.follow(then)
	return t
}

func (t *trail) follow(r *counters.Reading) []counters.PortTotals {
	for _, p := range r.Ports {
		switch {
		case p.Link == nil:
		case p.Link.State == rdmanl.PortActive:
			t.wasActive[p.Number] = true
		case t.wasActive[p.Number]:
			t.fellTo[p.Number] = p.Link.State
		}
	}
	return t.ledger.Apply(r).Ports
}

// before returns a port's totals at the first Reading, or empty ones if that
// lacked it.
func (t *trail) before(port uint32) counters.PortTotals {
	if i := slices.IndexFunc(t.first, func(p counters.PortTotals) bool { return p.Number == port }); i >= 0 {
		return t.first[i]
	}
	return counters.PortTotals{Port: &counters.Port{}}
}
