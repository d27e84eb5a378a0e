package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// Bond joins the two functions of a card in bond0, and returns the bond's device.
// mode is one of the bonding driver's, such as balance-xor.
func Bond(t testing.TB, mode string, first, second *Device) *Device {
	t.Helper()
	Run(t, "sh", "-ec", fmt.Sprintf(`modprobe bonding max_bonds=0; ip link add bond0 type bond mode %s miimon 100
		for member in %s %s; do ip link set $member down; ip link set $member master bond0; done; ip link set bond0 up`,
		mode, first.Netdev(), second.Netdev()))
	Eventually(t, "the bond is active", func() bool {
		state, _ := os.ReadFile("/sys/class/infiniband/mlx5_bond_0/ports/1/state") // it is not there yet
		return string(state) == "4: ACTIVE\n"
	})
	first.Up()
	second.AwaitQuiet()
	return first
}

// Switchdev puts the function in switchdev mode, and returns its uplink.
func (d *Device) Switchdev() Port {
	d.t.Helper()
	Run(d.t, "devlink", "dev", "eswitch", "set", "pci/"+d.Address, "mode", "switchdev")
	d.Up()
	return d.Port(len(entries("/sys/class/infiniband/" + d.Name + "/ports/*")))
}

// SetVFs gives the function n virtual functions, and returns them once they are up.
func (d *Device) SetVFs(n int) (vfs []*Device) {
	d.t.Helper()
	WriteFile(d.t, functions+d.Address+"/sriov_numvfs", strconv.Itoa(n))
	for i := range n {
		target, err := os.Readlink(fmt.Sprint(functions, d.Address, "/virtfn", i))
		Must(d.t, err)
		vf := &Device{t: d.t, Address: filepath.Base(target), spec: d.spec}
		vf.Up()
		vfs = append(vfs, vf)
	}
	return vfs
}

// Crash halts the firmware, and waits until the driver has reset the card and made
// its device anew. The interface is left as the driver leaves it.
func (d *Device) Crash() {
	d.t.Helper()
	path := "/sys/class/infiniband/" + d.Name + "/node_guid"
	before, err := os.Stat(path)
	Must(d.t, err)
	d.Set("fatal", 1)
	Eventually(d.t, d.Address+" has recovered", func() bool {
		after, err := os.Stat(path)
		return err == nil && !os.SameFile(before, after)
	})
	Run(d.t, "devlink", "health", "show", "pci/"+d.Address, "reporter", "fw_fatal") // which waits for the end of the reset
	d.AwaitQuiet()
}

// Pod is the network namespace that NewPod makes.
const Pod = "pod"

// NewPod makes a network namespace that lasts until the test ends. With exclusive,
// an RDMA device shows only in the namespace that owns it.
func NewPod(t testing.TB, exclusive bool) {
	t.Helper()
	setMode := func(mode string) {
		// The mode can change only once the namespaces of earlier tests are gone.
		Eventually(t, "the namespace mode is "+mode, func() bool { return exec.Command("rdma", "system", "set", "netns", mode).Run() == nil })
	}
	if exclusive {
		setMode("exclusive")
		t.Cleanup(func() { setMode("shared") })
	}
	Run(t, "ip", "netns", "add", Pod)
	t.Cleanup(func() { Run(t, "ip", "netns", "delete", Pod) })
}

// Wrapped returns a command that runs the product as Nobody, after a wrapper such as
// "ip netns exec pod" has prepared its surroundings as root.
func Wrapped(t testing.TB, wrapper []string, args ...string) *exec.Cmd {
	t.Helper()
	words := append(wrapper[1:len(wrapper):len(wrapper)], "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", Unprivileged(t, "rdmastatd").Path)
	return exec.Command(wrapper[0], append(words, args...)...)
}
