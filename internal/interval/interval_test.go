package interval

import (
	"testing"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
)

func TestWhatRoseWhileUnreadIsCountedLater(t *testing.T) {
	bond := &counters.Link{Netdev: "bond0", Members: []counters.BondMember{{Netdev: "eth0"}, {Netdev: "eth1"}}}
	var in Interval
	for _, flaps := range []map[string]uint64{{"eth0": 0, "eth1": 1}, {"eth0": 0}, {"eth0": 0, "eth1": 3}, {"eth0": 0, "eth1": 4}} {
		port := counters.Port{Number: 1, Link: bond}
		for netdev, n := range flaps {
			port.Netdevs = append(port.Netdevs, counters.Netdev{Name: netdev, Values: counters.Values{Names: []string{"link_down_events_phy"}, Numbers: counters.Numbers{n}}})
		}
		in.Add(snapshot.Snapshot{Readings: []counters.Reading{{Ports: []counters.Port{port}}}})
	}
	rises := map[string]uint64{}
	for _, c := range in.Port(counters.Device{}, 1).Changes {
		rises[c.Netdev] += c.Rise
	}
	if rises["eth0"] != 0 || rises["eth1"] != 3 {
		t.Errorf("the rises are %v", rises)
	}
	if in.Restart(); in.Port(counters.Device{}, 1) != nil {
		t.Error("a new interval has changes")
	}
}
