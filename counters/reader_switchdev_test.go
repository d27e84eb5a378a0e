package counters

import (
	"fmt"
	"strings"
	"testing"

	fake "github.com/rdmastatd/rdmastatd/internal/fakekernel"
	"github.com/rdmastatd/rdmastatd/internal/release"
)

// twoUplinks is a card whose two functions share one switchdev device, which the lab's
// model cannot be. Port 1 stands for nothing, 2 for a virtual function, and 3 and 4
// have the cables.
func twoUplinks(t *testing.T) *fake.Kernel {
	names := []string{"vport_rx_write_requests", "vport_out_of_buffer"}
	k := fake.New(t, &fake.Device{Name: "rocep1s0", Address: "0000:01:00.0", Switchdev: true, Ports: []*fake.Port{
		{Names: names}, {Names: names, Netdev: "rep", Default: numbers{names[0]: 7}}, {Names: names, Netdev: "right"}, {Names: names, Netdev: "left"},
	}})
	for netdev, is := range map[string][2]string{"rep": {"0000:01:00.0", "pf0vf0"}, "left": {"0000:01:00.0", "p0"}, "right": {"0000:01:00.1", "p1"}} {
		k.Write("devices/"+is[0]+"/net/"+netdev+"/phys_port_name", is[1])
		k.Link("devices/"+is[0]+"/net/"+netdev+"/device", "devices/"+is[0])
		k.Link("class/net/"+netdev, "devices/"+is[0]+"/net/"+netdev)
		k.Statistics[netdev] = []fake.Statistic{{Name: "rx_discards_phy"}}
	}
	for port := range 4 {
		k.Write(fmt.Sprint("class/infiniband/rocep1s0/ports/", port+1, "/counters/port_xmit_data"), "1000")
	}
	k.Write("class/infiniband/rocep1s0/hw_counters/"+seqErr, "5")
	return k
}

func TestSeveralUplinksOnOneDevice(t *testing.T) {
	var got []string
	for _, p := range newRig(t, twoUplinks(t), Options{Link: true, Files: true, Ethtool: true}).read().Ports {
		got = append(got, fmt.Sprint(p.Number, " ", p.Role, " ", p.Function, " ", p.Counters.Numbers, p.Files.Numbers, len(p.Netdevs)))
	}
	equal(t, "ports", got, []string{"2 representor  [7 0] [] 0", "3 uplink 0000:01:00.1 [] [] 1", "4 uplink 0000:01:00.0 [5] [1000] 1"})
}

func TestDeviceCountersAreWithheldOnAKernelThatMayCrash(t *testing.T) {
	k := twoUplinks(t)
	k.Release = release.Kernel{6, 1, 4}
	got := newRig(t, k, Options{}).read()
	if uplink := got.Ports[2]; len(uplink.Counters.Names) > 0 || !strings.Contains(got.Reading.Failure(CollectHardware), "CVE-2023-53393") {
		t.Errorf("the uplink has %+v", uplink.Hardware)
	}
}
