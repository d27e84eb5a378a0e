//go:build lab

package suite

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

// Every other test relies on this.
func TestLabUndoesWhatATestLeft(t *testing.T) {
	card := []lab.Spec{{}, {SecondPort: true}}
	devices := lab.Devices(t, append(card, lab.Spec{})...)
	p, third := devices[0].Port(1), devices[2]
	p.Add(cnpSent, 1)
	p.Add("symbol_error", 1)
	lab.Run(t, "sh", "-ec", `modprobe bonding max_bonds=0; ip link add bond0 type bond mode balance-xor miimon 100
		for netdev in eth0 eth1; do ip link set $netdev down; ip link set $netdev master bond0; done; ip link set bond0 up`)
	lab.Eventually(t, "the bond has a device", func() bool { _, err := os.Stat("/sys/class/infiniband/mlx5_bond_0"); return err == nil })
	lab.Run(t, "devlink", "dev", "eswitch", "set", "pci/"+third.Address, "mode", "switchdev")
	lab.WriteFile(t, "/sys/bus/pci/devices/"+third.Address+"/sriov_numvfs", "1")
	if netdev := third.Netdev(); netdev != "eth2" {
		t.Errorf("beside a representor, the function's interface is %s", netdev)
	}
	for control, value := range map[string]int{"down": 1, "lanes": 1, "pcie_width": 4, "temperature": 110, "only": 0x770, "hang": 1} {
		p.Set(control, value)
	}
	third.Set("fail", 1)

	lab.Devices(t, append(card, lab.Spec{})...)
	if ports, _ := filepath.Glob("/sys/class/infiniband/*/ports/*"); len(ports) != 3 { // switchdev mode has many more
		t.Errorf("the ports are %q", ports)
	}
	for _, truth := range []map[string]uint64{p.Truth(), p.OtherTruth()} {
		for name, n := range truth {
			if n != 0 {
				t.Errorf("%s is %d", name, n)
			}
		}
	}
	for _, c := range [][2]string{
		{lab.ReadFile(t, "/sys/class/infiniband/mlx5_0/ports/1/state"), "ACTIVE"},
		{lab.ReadFile(t, "/sys/class/net/eth0/speed"), "400000"},
		{lab.ReadFile(t, "/sys/class/net/eth0/device/current_link_width"), "16"},
		{p.Get("temperature"), "52"},
	} {
		if got, want := c[0], c[1]; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLabTimeoutIsEachDevicesOwn(t *testing.T) {
	p := lab.Devices(t, lab.Spec{Timeout: time.Second}, lab.Spec{})[0].Port(1)
	p.Set("commands", 0)
	p.Set("only", queryQCounter)
	p.On(lab.Hang)
	began := time.Now()
	time.Sleep(20 * time.Millisecond) // sysfs caches the values for 10 ms
	_, err := os.ReadFile("/sys/class/infiniband/" + p.Name + "/ports/1/hw_counters/" + seqErr)
	if took := time.Since(began); err == nil || took >= time.Minute || p.Opcodes()[queryQCounter] != 1 {
		t.Errorf("the read ended with %v after %v and the commands %v", err, took, p.Opcodes())
	}
}
