package lab

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	controls   = "/sys/kernel/debug/simnic/"
	parameters = "/sys/module/simnic/parameters/"
	driver     = "/sys/bus/pci/drivers/mlx5_core/"
)

// A Spec says what a device is like. The zero value is one RoCE port with
// mlx5's names.
type Spec struct {
	InfiniBand bool
	Ports      int
	// Layout is "Q;Q|WIDE;WIDE|OPTIONAL;OPTIONAL".
	Layout string
}

// A Device is one simulated adapter.
type Device struct {
	t             testing.TB
	Name, Address string
	spec          Spec
	dir           string
}

var defaultLayout string

// Devices replaces the machine's devices with new ones, named from mlx5_0.
func Devices(t testing.TB, specs ...Spec) []*Device {
	t.Helper()
	if _, err := os.Stat(controls); err != nil {
		t.Fatalf("not in the lab: %v; run make test", err)
	}
	if defaultLayout == "" {
		defaultLayout = ReadFile(t, parameters+"layout")
	}
	bound, _ := filepath.Glob(driver + "0000:*")
	for _, path := range bound {
		WriteFile(t, driver+"unbind", filepath.Base(path))
	}
	addresses := slots(t)
	if len(specs) > len(addresses) {
		t.Fatalf("the test needs %d devices and the machine has %d", len(specs), len(addresses))
	}
	devices := make([]*Device, len(specs))
	for i, spec := range specs {
		devices[i] = &Device{t: t, Address: addresses[i], spec: spec}
		devices[i].Bind()
	}
	return devices
}

// Alike is Devices for n of a kind.
func Alike(t testing.TB, n int, spec Spec) []*Device {
	t.Helper()
	return Devices(t, slices.Repeat([]Spec{spec}, n)...)
}

// slots returns the addresses of QEMU's test devices.
func slots(t testing.TB) (addresses []string) {
	all, _ := filepath.Glob("/sys/bus/pci/devices/*")
	for _, dir := range all {
		if ReadFile(t, dir+"/vendor") == "0x1b36" && ReadFile(t, dir+"/device") == "0x0005" {
			addresses = append(addresses, filepath.Base(dir))
		}
	}
	return addresses
}

// Bind registers the device, with every counter at 0.
func (d *Device) Bind() {
	d.t.Helper()
	WriteFile(d.t, parameters+"infiniband", map[bool]string{true: "1", false: "0"}[d.spec.InfiniBand])
	WriteFile(d.t, parameters+"ports", strconv.Itoa(max(d.spec.Ports, 1)))
	WriteFile(d.t, parameters+"layout", cmp.Or(d.spec.Layout, defaultLayout))
	WriteFile(d.t, driver+"bind", d.Address)
	names, _ := filepath.Glob(driver + d.Address + "/infiniband/*")
	if len(names) != 1 {
		d.t.Fatalf("%s has the RDMA devices %q", d.Address, names)
	}
	d.Name = filepath.Base(names[0])
	d.dir = controls + d.Name + "/"
}

// Unbind removes the device.
func (d *Device) Unbind() { WriteFile(d.t, driver+"unbind", d.Address) }

// Rename gives the device another name.
func (d *Device) Rename(name string) {
	Run(d.t, "rdma", "dev", "set", d.Name, "name", name)
	d.Name = name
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
	path := d.dir + string(s)
	WriteFile(d.t, path, "1")
	off = func() { _ = os.WriteFile(path, []byte("0"), 0) } // the device may be gone
	d.t.Cleanup(off)
	return off
}

// SetCommandTime sets how many microseconds each firmware command takes.
func (d *Device) SetCommandTime(us int) { WriteFile(d.t, d.dir+"command_us", strconv.Itoa(us)) }

// Commands returns the number of firmware commands so far.
func (d *Device) Commands() int { return d.count("commands") }

// Overruns returns the number of sums that ran past the end of a short counter.
func (d *Device) Overruns() int { return d.count("oob_reads") }

func (d *Device) count(file string) int {
	n, err := strconv.Atoi(ReadFile(d.t, d.dir+file))
	Must(d.t, err)
	return n
}

// A Port is one port of a Device.
type Port struct {
	*Device
	Number int
}

// Port returns a port, counting from 1.
func (d *Device) Port(number int) Port { return Port{d, number} }

// String returns the port's name for the rdma command.
func (p Port) String() string { return fmt.Sprintf("%s/%d", p.Name, p.Number) }

// Labels returns the labels of the port's series, and more.
func (p Port) Labels(more ...string) []string {
	return append([]string{"device", p.Name, "port", strconv.Itoa(p.Number)}, more...)
}

func (p Port) file(name string) string { return fmt.Sprintf("%s%d/%s", p.dir, p.Number, name) }

// Add counts events on the default counter, a counters/ file or an ethtool name.
func (p Port) Add(name string, n uint64) { WriteFile(p.t, p.file("add"), fmt.Sprint(name, " ", n)) }

// AddTo counts events on one dynamic counter.
func (p Port) AddTo(id uint32, name string, n uint64) {
	WriteFile(p.t, p.file("add"), fmt.Sprint(name, " ", n, " ", id))
}

// AddAll counts events on the default counter and on each dynamic one.
func (p Port) AddAll(name string, n uint64) {
	WriteFile(p.t, p.file("add"), fmt.Sprint(name, " ", n, " all"))
}

// SetDown takes the port and its carrier down, or up again.
func (p Port) SetDown(down bool) {
	WriteFile(p.t, p.file("down"), map[bool]string{true: "1", false: "0"}[down])
}

// SetPFC sets the mask of the priorities whose pause counters ethtool lists.
func (p Port) SetPFC(mask int) { WriteFile(p.t, p.file("pfc"), strconv.Itoa(mask)) }

// SetAuto sets auto mode by "type", "pid" or "type,pid".
func (p Port) SetAuto(criteria string) {
	Run(p.t, "rdma", "statistic", "qp", "set", "link", p.String(), "auto", criteria, "on")
}

// Truth returns the true 64-bit total of each hardware counter.
func (p Port) Truth() map[string]uint64 {
	truth := map[string]uint64{}
	for line := range strings.Lines(ReadFile(p.t, p.file("truth"))) {
		i := strings.LastIndexByte(line, ' ')
		n, err := strconv.ParseUint(strings.TrimSpace(line[i+1:]), 10, 64)
		Must(p.t, err)
		truth[line[:i]] = n
	}
	return truth
}
