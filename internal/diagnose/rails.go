package diagnose

import (
	"fmt"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters/role"
)

const (
	// A collective spreads its traffic evenly over the rails, so a rail with less than
	// lightShare of its siblings' is unused or held back.
	lightShare = 0.5
	// minRailTraffic, in bytes a second, is more than management traffic amounts to.
	minRailTraffic = 1e6
)

func (p *Port) isActiveUplink() bool { return p.Now.Role == role.Uplink && p.Now.Link.IsActive() }

// siblings returns the other active uplinks with the same link layer and kind of card.
func (p *Port) siblings(all []*Port) []*Port {
	if !p.isActiveUplink() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(all), func(other *Port) bool {
		return other == p || !other.isActiveUplink() || other.Now.Link.Layer != p.Now.Link.Layer ||
			other.Device.Reading.Device.BoardID != p.Device.Reading.Device.BoardID
	})
}

// LightRail returns a port's traffic as a share of its siblings' median, and whether
// that is far less.
func (p *Port) LightRail(all []*Port) (share float64, isLight bool) {
	var traffic []float64
	for _, s := range p.siblings(all) {
		if s.Sent.Known {
			traffic = append(traffic, s.Sent.Value+s.Received.Value)
		}
	}
	slices.Sort(traffic)
	if len(traffic) == 0 || !p.Sent.Known || traffic[len(traffic)/2] < minRailTraffic*p.Seconds {
		return 0, false
	}
	share = (p.Sent.Value + p.Received.Value) / traffic[len(traffic)/2]
	return share, share < lightShare
}

// SlowerThanSiblings says how a port's line rate falls short of a sibling's, or returns "".
func (p *Port) SlowerThanSiblings(all []*Port) string {
	var best float64
	for _, s := range p.siblings(all) {
		if len(s.Now.Link.Members) == len(p.Now.Link.Members) {
			best = max(best, s.LineRate())
		}
	}
	if p.LineRate() == 0 || p.LineRate() >= best {
		return ""
	}
	return fmt.Sprintf("runs at %s, and a sibling at %g Gb/sec", p.Now.Link.Speed, best*8/1e9)
}
