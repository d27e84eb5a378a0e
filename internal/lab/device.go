package lab

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
)

const (
	controls   = "/sys/kernel/debug/connectx/"
	parameters = "/sys/module/connectx/parameters/"
	driver     = "/sys/bus/pci/drivers/mlx5_core/"
	functions  = "/sys/bus/pci/devices/"
)

// A Spec says what a device is like. The zero value is the first function of a
// RoCE card.
type Spec struct {
	InfiniBand bool
	// Planes is 2 or 4 for an InfiniBand port with planes. Before Linux 6.12 it
	// skips the test.
	Planes int
	// SecondPort makes the device the second function of the card of the Spec
	// before it. The machine must have been booted with -p ports=2.
	SecondPort bool
	// Timeout is the command timeout that the firmware announces, to which the
	// driver adds 5 s. The default is a minute, and the most is 17. Before Linux
	// 5.16 it is always a minute, and a shorter one skips the test.
	Timeout time.Duration
}

// A Device is one physical function of a model card, with one port.
type Device struct {
	t             testing.TB
	Name, Address string
	spec          Spec
}

// Devices replaces the machine's devices with new ones, named from mlx5_0, with
// every counter at 0 and every control at its default. It undoes the bonds,
// virtual functions and eswitch modes of earlier tests.
func Devices(t testing.TB, specs ...Spec) []*Device {
	t.Helper()
	for _, spec := range specs {
		if spec.Planes > 0 {
			NeedKernel(t, 6, 12, "ports with planes")
		}
		if spec.Timeout > 0 && spec.Timeout < time.Minute {
			NeedKernel(t, 5, 16, "command timeouts that the firmware sets")
		}
	}
	cards := emptyCards(t)
	devices := make([]*Device, len(specs))
	for i, spec := range specs {
		d := &Device{t: t, spec: spec}
		switch {
		case !spec.SecondPort && len(cards) == 0:
			t.Fatal("the test needs more cards than the machine has: see vm -n")
		case !spec.SecondPort:
			d.Address, cards = cards[0], cards[1:]
		case i == 0 || specs[i-1].SecondPort || ReadFile(t, parameters+"ports") != "2":
			t.Fatal("a second port needs a first one before it, and vm -p ports=2")
		default:
			d.Address = strings.TrimSuffix(devices[i-1].Address, "0") + "1"
		}
		d.Bind()
		devices[i] = d
	}
	return devices
}

// Alike is Devices for n of a kind, each on its own card.
func Alike(t testing.TB, n int, spec Spec) []*Device {
	t.Helper()
	return Devices(t, slices.Repeat([]Spec{spec}, n)...)
}

// emptyCards leaves every card as at boot but with no driver, and returns the
// addresses of their first functions.
func emptyCards(t testing.TB) []string {
	t.Helper()
	cards := entries(controls + "0000:*:00.0")
	if len(cards) == 0 {
		t.Fatal("not in the lab: run make test")
	}
	restore := func() {
		for _, card := range cards {
			WriteFile(t, controls+card+"/restore", "1")
		}
	}
	restore() // so that the firmware answers a driver that leaves

	const bonds = "/sys/class/net/bonding_masters"
	names, _ := os.ReadFile(bonds) // it exists only once the module is loaded
	for bond := range strings.FieldsSeq(string(names)) {
		WriteFile(t, bonds, "-"+bond)
	}
	for _, address := range entries(driver + "0000:*") {
		if Exists(functions + address + "/virtfn0") {
			WriteFile(t, functions+address+"/sriov_numvfs", "0")
		}
	}
	for _, address := range entries(driver + "0000:*") {
		WriteFile(t, driver+"unbind", address) // which also ends switchdev mode
		if probe := functions + address + "/sriov_drivers_autoprobe"; Exists(probe) {
			WriteFile(t, probe, "1")
		}
	}
	restore() // so that a card that was halted or off the bus starts again
	return cards
}

// entries returns the last element of each path that matches a pattern.
func entries(pattern string) []string {
	paths, _ := filepath.Glob(pattern) // fails only for a bad pattern
	for i, path := range paths {
		paths[i] = filepath.Base(path)
	}
	return paths
}

// Exists reports whether there is a file at a path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func bit(on bool) int {
	if on {
		return 1
	}
	return 0
}

// Bind gives the function to the driver, and calls Up. The new registration's q
// and optional counters are 0. The port's other counters and the controls are
// the card's, and stay as they were.
func (d *Device) Bind() {
	d.t.Helper()
	WriteFile(d.t, parameters+"infiniband", fmt.Sprint(bit(d.spec.InfiniBand)))
	WriteFile(d.t, parameters+"planes", fmt.Sprint(d.spec.Planes))
	WriteFile(d.t, parameters+"timeout_ms", fmt.Sprint(cmp.Or(d.spec.Timeout, time.Minute).Milliseconds()))
	WriteFile(d.t, driver+"bind", d.Address)
	d.Up()
}

// Unbind takes the function from the driver.
func (d *Device) Unbind() { WriteFile(d.t, driver+"unbind", d.Address) }

// Up waits for the function's RDMA device, learns its name, and sets a RoCE
// port's interface up. It returns once the port is active, unless SetDown holds
// it down, and the driver has stopped sending commands. Call it after anything
// that makes the device anew, such as a reset or a devlink reload.
func (d *Device) Up() {
	d.t.Helper()
	Eventually(d.t, d.Address+" has an RDMA device", func() bool {
		names := entries(functions + d.Address + "/infiniband/*")
		if len(names) > 0 {
			d.Name = names[0]
		}
		return len(names) > 0
	})
	if !d.spec.InfiniBand {
		link, err := netlink.LinkByName(d.Netdev())
		Must(d.t, err)
		Must(d.t, netlink.LinkSetUp(link))
	}
	d.awaitLink()
}

// awaitLink waits until the kernel has seen the state of the link, and acted on it.
func (d *Device) awaitLink() {
	d.t.Helper()
	if !d.spec.InfiniBand {
		netdev, down := d.Netdev(), d.Get("down") == "1"
		Eventually(d.t, netdev+" follows its link", func() bool {
			// Asking for one interface makes the kernel act on its pending change of
			// carrier, which it would put off for up to a second.
			link, err := netlink.LinkByName(netdev)
			Must(d.t, err)
			return link.Attrs().Flags&net.FlagUp == 0 || (link.Attrs().OperState == netlink.OperUp) != down
		})
	}
	d.AwaitQuiet()
}

// AwaitQuiet waits for a pause in the function's commands. The driver and
// ib_core follow up a change of the link from work queues.
func (d *Device) AwaitQuiet() {
	d.t.Helper()
	Eventually(d.t, d.Address+" gets no commands", func() bool {
		before := d.Commands()
		time.Sleep(100 * time.Millisecond)
		return d.Commands() == before
	})
}

// Netdev returns the name of the function's own interface, and not that of a
// representor. It waits for one, so InfiniBand needs ib_ipoib loaded.
func (d *Device) Netdev() (name string) {
	d.t.Helper()
	dir := functions + d.Address + "/net/"
	Eventually(d.t, d.Address+" has an interface", func() bool {
		for _, name = range entries(dir + "*") {
			if port, _ := os.ReadFile(dir + name + "/phys_port_name"); !strings.Contains(string(port), "pf") {
				return true
			}
		}
		return false
	})
	return name
}

// Rename gives the device another name.
func (d *Device) Rename(name string) {
	Run(d.t, "rdma", "dev", "set", d.Name, "name", name)
	d.Name = name
}

// Set writes one of the device's controls, which docs/lab.md lists. The value
// stays until the next call of Devices.
func (d *Device) Set(control string, value int) {
	d.t.Helper()
	WriteFile(d.t, d.control(control), strconv.Itoa(value))
}

// Get reads one of the device's controls.
func (d *Device) Get(control string) string {
	d.t.Helper()
	return ReadFile(d.t, d.control(control))
}

// control returns a control's path. The port's are in a directory of their own,
// but no name is in both.
func (d *Device) control(name string) string {
	if path := controls + d.Address + "/" + name; Exists(path) {
		return path
	}
	return controls + d.Address + "/1/" + name
}

// SoftRoCE adds the rdma_rxe device rxe0, with the address 192.0.2.1, until the
// returned function is called or the test ends.
func SoftRoCE(t testing.TB) (remove func()) {
	t.Helper()
	Run(t, "sh", "-ec", `modprobe rdma_rxe; ip link add d0 type dummy; ip addr add 192.0.2.1/24 dev d0; ip link set d0 up
		rdma link add rxe0 type rxe netdev d0`)
	remove = func() {
		if Exists("/sys/class/net/d0") {
			Run(t, "sh", "-ec", "rdma link delete rxe0; ip link delete d0")
		}
	}
	t.Cleanup(remove)
	return remove
}

// A Switch is one of a device's faults.
type Switch string

// The faults. docs/lab.md says what each does.
const (
	Hang         Switch = "hang"
	Fail         Switch = "fail"
	FailDynamic  Switch = "fail_dynamic"
	FailPMA      Switch = "fail_pma"
	ShortDynamic Switch = "short_dynamic"
)

// On turns a fault on until the returned function is called or the test ends.
func (d *Device) On(s Switch) (off func()) {
	d.t.Helper()
	d.Set(string(s), 1)
	off = func() { d.Set(string(s), 0) }
	d.t.Cleanup(off)
	return off
}

// SetCommandTime sets how many microseconds each firmware command takes.
func (d *Device) SetCommandTime(us int) { d.Set("command_us", us) }

// Commands returns the number of firmware commands so far, answered or not.
func (d *Device) Commands() int { return int(d.number(d.Get("commands"))) }

// Overruns returns the number of sums that ran past the end of a short counter.
func (d *Device) Overruns() int { return int(d.number(d.Get("oob_reads"))) }

// Opcodes returns Commands by opcode or, for an access to a register, by the
// register's number. The control "only" takes the same numbers.
func (d *Device) Opcodes() map[int]int {
	tally := map[int]int{}
	for line := range strings.Lines(d.Get("opcodes")) {
		fields := strings.Fields(line) // the number, its name and the count
		tally[int(d.number(fields[0]))] = int(d.number(fields[2]))
	}
	return tally
}

func (d *Device) number(text string) uint64 {
	d.t.Helper()
	n, err := strconv.ParseUint(text, 0, 64)
	Must(d.t, err)
	return n
}

// A Port is the physical port of a Device.
type Port struct {
	*Device
	// Number is the port's on the RDMA device: 1, except in switchdev mode.
	Number int
}

// Port returns the device's port under the given number.
func (d *Device) Port(number int) Port { return Port{d, number} }

// String returns the port's name for the rdma command.
func (p Port) String() string { return fmt.Sprintf("%s/%d", p.Name, p.Number) }

// Labels returns the labels of the port's series, and more.
func (p Port) Labels(more ...string) []string {
	return append([]string{"device", p.Name, "port", strconv.Itoa(p.Number)}, more...)
}

func (p Port) add(name string, n uint64, where any) {
	p.t.Helper()
	WriteFile(p.t, p.control("add"), fmt.Sprintln(name, n, where))
}

// Add counts events on the default counter, a counters/ file or an ethtool name.
func (p Port) Add(name string, n uint64) { p.add(name, n, "") }

// AddTo counts events on one dynamic counter.
func (p Port) AddTo(id uint32, name string, n uint64) { p.add(name, n, id) }

// AddAll counts events on the default counter and on each dynamic one.
func (p Port) AddAll(name string, n uint64) { p.add(name, n, "all") }

// AddToPlane counts events on a counters/ file of one plane, from 1, and of the port.
func (p Port) AddToPlane(plane int, name string, n uint64) {
	p.add(name, n, fmt.Sprint("plane=", plane))
}

// SetDown takes the link down, or up again, and waits until the kernel knows.
func (p Port) SetDown(down bool) {
	p.t.Helper()
	p.Set("down", bit(down))
	p.awaitLink()
}

// SetPFC sets the mask of the priorities whose pause counters ethtool lists.
func (p Port) SetPFC(mask int) { p.Set("pfc", mask) }

// SetAuto sets auto mode by "type", "pid" or "type,pid".
func (p Port) SetAuto(criteria string) {
	Run(p.t, "rdma", "statistic", "qp", "set", "link", p.String(), "auto", criteria, "on")
}

// FirstCounter returns the id that the port's first dynamic counter gets. Those
// of later ones follow it. The drivers have taken the lower ids for themselves.
func (p Port) FirstCounter() uint32 {
	if p.spec.InfiniBand {
		return 2
	}
	return 4
}

// Truth returns the true 64-bit total of each hardware counter that such a
// port has, the optional ones included.
func (p Port) Truth() map[string]uint64 {
	truth := p.totals("truth")
	if p.spec.InfiniBand { // the congestion counters are RoCE's
		maps.DeleteFunc(truth, func(name string, _ uint64) bool {
			return strings.HasPrefix(name, "rp_") || strings.HasPrefix(name, "np_")
		})
	}
	return truth
}

// OtherTruth is Truth for the counters/ files and the names of ethtool and of
// the vNIC reporter, whether or not this kernel's driver shows them.
func (p Port) OtherTruth() map[string]uint64 { return p.totals("other_truth") }

func (p Port) totals(control string) map[string]uint64 {
	truth := map[string]uint64{}
	for line := range strings.Lines(p.Get(control)) {
		fields := strings.Fields(line)
		truth[fields[0]] = p.number(fields[1])
	}
	return truth
}
